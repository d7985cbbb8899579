import os
from datetime import datetime
from io import BytesIO
from zipfile import ZipFile

import pytest

from datasets.models import Turn
from tests.factories.datasets import make_dataset
from tests.factories.exports import archive, make_release
from tests.factories.labelling import enrol, label_next, make_batch
from tests.samples.consumers import conversation, written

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


VERSIONS = """
import json, os, shutil, sys
import datasets
os.chdir(sys.argv[1])
seen = []
for version in ("old", "new"):
    shutil.rmtree("chats", ignore_errors=True)
    os.rename(version, "chats")
    table = datasets.load_dataset("parquet", data_files=f"chats/{sys.argv[2]}")
    loaded = [datasets.load_dataset("chats"), table]
    if os.path.exists(lines := "chats/data/conversations.jsonl"):
        loaded.append(datasets.load_dataset("json", data_files=lines))
    seen.append(["harbour" in str(each["train"][0]) for each in loaded])
print(json.dumps(seen))
"""


def unzip(zipped, folder, keeps_dates):
    """`unzip` gives each file its date in the zip. Some stores and images give all files one date."""
    for info in zipped.infolist():
        date = datetime(*info.date_time if keeps_dates else (1980, 1, 1)).timestamp()
        os.utime(zipped.extract(info, folder), (date, date))


@pytest.mark.parametrize("keeps_dates", [True, False])
def test_a_redacted_release_is_not_taken_for_the_one_in_the_cache(project, consumer, tmp_path, keeps_dates):
    dataset = make_dataset(project, conversations=1)
    for folder, version, text in (("old", "1.0.0", "harbour"), ("new", "1.0.1", "removed")):
        Turn.objects.update(text=text)
        unzip(archive(make_release(dataset, version=version)), tmp_path / folder, keeps_dates)
    old, new = consumer(VERSIONS, tmp_path, "tables/turns.parquet")
    assert old == [True] * 3
    # A file that is loaded without the card has only its date to tell it apart.
    assert not any(new if keeps_dates else new[:1])


def test_nor_is_a_redacted_export(consumer, tmp_path):
    for folder, text in (("old", "harbour"), ("new", "removed")):
        data = written("huggingface", [conversation("c", [text], [])])[0]
        unzip(ZipFile(BytesIO(data)), tmp_path / folder, keeps_dates=True)
    assert consumer(VERSIONS, tmp_path, "data/conversations/train.parquet") == [[True] * 2, [False] * 2]


VALIDATE = """
import json, logging, sys
import mlcroissant
warnings = []
logging.getLogger("absl").addFilter(lambda record: warnings.append(record.getMessage()))
about = mlcroissant.Dataset(sys.argv[1] + "/croissant.json").metadata
print(json.dumps({
    "problems": [*warnings, *about.ctx.issues.errors, *about.ctx.issues.warnings],
    "creators": [[type(each).__name__, each.name] for each in about.creators],
    "year": about.date_published.year,
    "url": about.url,
}))
"""


def test_croissant_has_the_required_fields_and_draws_no_warning(project, consumer, tmp_path):
    release = make_release(make_dataset(project), authors=["Family, Given", "Example Lab"], doi="10.1234/abc")
    archive(release).extractall(tmp_path)
    assert consumer(VALIDATE, tmp_path) == {
        "problems": [],
        "creators": [["Person", "Given Family"], ["Organization", "Example Lab"]],
        "year": 2026,
        "url": "https://doi.org/10.1234/abc",
    }
