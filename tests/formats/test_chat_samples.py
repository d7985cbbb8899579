import gzip
import json
import shutil

import pytest

from datasets.formats import Found, Note, detect, read

FOLDERS = {
    "chatgpt_export": "chatgpt",
    "claude_export": "claude",
    "openai_messages": "openai",
    "sharegpt": "sharegpt",
    "oasst": "oasst",
    "wildchat": "wildchat",
    "convokit": "convokit",
    "label_studio": "label_studio",
}


def samples(shared, folder):
    home = shared / "data" / "formats" / folder
    files = json.loads((home / "expected.json").read_text())["files"]
    assert files
    return [(home / name, expected) for name, expected in files.items()]


def conversations(path):
    """In the file's order, with None for one that was skipped for having no messages."""
    items = [i for i in read(path) if isinstance(i, Found) or i.kind == "skipped"]
    assert all("no messages" in item.message for item in items if isinstance(item, Note))
    return [item if isinstance(item, Found) else None for item in items]


def figures(found, position, format):
    if found is None:
        return {"roles": [], "alternatives": 0, "off_branch_messages": 0}
    record, turns = found.record, found.record["turns"]
    alternatives = [other for turn in turns for other in turn["alternatives"]]
    id = record["meta"]["title"] if format == "chatgpt" else record["id"]
    return {
        "id": id if found.has_own_id else str(position),
        "roles": [turn["role"] for turn in turns],
        "speakers": [turn["speaker"] for turn in turns],
        "alternatives": len(alternatives),
        "off_branch_messages": sum(1 + len(other["meta"].get("later", ())) for other in alternatives),
        "last_message_id": turns[-1]["meta"].get("message_id"),
        "annotations": len(record["annotations"]),
    }


@pytest.mark.parametrize(("folder", "format"), FOLDERS.items())
def test_every_sample_matches_what_is_expected(shared, folder, format):
    for path, expected in samples(shared, folder):
        assert detect(path) == format
        found = conversations(path)
        assert len(found) == expected["conversations"], path.name
        for position, wanted in enumerate(expected["first"]):
            got, wanted = figures(found[position], position, format), {**wanted, "id": str(wanted["id"])}
            keys = got.keys() & wanted.keys()
            assert {key: got[key] for key in keys} == {key: wanted[key] for key in keys}, path.name


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_sample_reads_the_same_when_packed_or_saved_on_windows(shared, tmp_path, folder):
    for path, _ in samples(shared, folder):
        copies = [shutil.make_archive(tmp_path / "packed", "zip", path.parent, path.name)]
        if path.is_file():
            (tmp_path / "a").write_bytes(gzip.compress(path.read_bytes(), 1))
            (tmp_path / "b").write_text(path.read_text(), "utf-16", newline="\r\n")
            copies += ["a", "b"]
        wanted = [found and found.record for found in conversations(path)]
        for copy in copies:
            assert [found and found.record for found in conversations(tmp_path / copy)] == wanted


def test_citations_go_and_the_answer_around_them_stays(shared):
    found = conversations(shared / "data/formats/chatgpt_export/conversations.json")
    answer = found[1].record["turns"][-1]["text"]
    assert len(answer) > 1000
    assert not any("\ue200" <= character <= "\ue206" for character in answer)
    assert "turn0" not in answer


def test_convokit_reads_the_same_from_its_utterances(shared):
    folder = shared / "data/formats/convokit/written_corpus"
    records = [found.record for found in conversations(folder / "utterances.jsonl")]
    assert records == [found.record for found in conversations(folder)]
    assert records[0]["meta"] == {"topic": "tomatoes"}
