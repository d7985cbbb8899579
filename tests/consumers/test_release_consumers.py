from datasets.models import Turn
from tests.releases.cast import archive, make_release
from tests.workbench.cast import enrol, label_next, make_batch

READ = """
import json, sys
import datasets, mlcroissant
described = mlcroissant.Dataset(sys.argv[1] + "/croissant.json")
read = {each.uuid: list(described.records(each.uuid)) for each in described.metadata.record_sets}
turns = datasets.load_dataset(sys.argv[1])
print(json.dumps({
    "rows": {name: len(rows) for name, rows in read.items()},
    "values": sorted({row["answers_train/value"].decode() for row in read["answers_train"]}),
    "splits": sorted(turns),
    "texts": sorted({text for split in turns.values() for text in split["text"]}),
}))
"""


def test_croissant_and_hugging_face_read_a_release(project, consumer, tmp_path):
    turns = [{"role": "user", "text": ""}, {"role": "assistant", "text": "NA"}]
    batch = make_batch(project, conversations=10, turns=turns, raters=1)
    # Conversations with the same words stay in one split.
    times = [f"2026-01-02T03:04:0{number}Z" for number in range(10)]
    for number, time in enumerate(times):
        Turn.objects.filter(conversation__name=f"c{number}", index=0).update(text=time)
    worker = enrol(batch)
    while label_next(worker):
        pass
    archive(make_release(batch, splits=[50, 0, 50])).extractall(tmp_path / "release")
    read = consumer(READ, tmp_path / "release")
    for table, count in {"turns": 20, "conversations": 10, "answers": 20, "resolved": 20}.items():
        assert read["rows"][f"{table}_train"] + read["rows"][f"{table}_test"] == count
    assert (read["values"], read["splits"]) == (["convo", "nat"], ["test", "train"])
    assert read["texts"] == [*times, "NA"]
