"""Each export gives back what it was made from, or is refused for what it is."""

import io
import json

import openpyxl
import pytest

from datasets.formats import WRITERS, UnreadableFile, WriteOptions

WHOLE = ("jsonl", "huggingface", "convokit", "excel")
TURNS_AND_IDS = ("label_studio", "crd", "openai")
ONLY_LABELS = ("csv", "resolved-csv", "parquet")
# These hold only their own kind of label, and have tests of their own.
SPECIAL = ("dissatisfaction", "preferences")


def conversation(id, prompt):
    answers = [
        {"turn": 0, "question": "motive", "value": "convo"},
        {"turn": 1, "question": "score", "value": 3},
        {"turn": 1, "question": "digits", "value": "3"},
        {"turn": None, "question": "tags", "value": ["a", True]},
    ]
    author = {"scheme": "crd", "scheme_version": 2, "source": "expert", "meta": {"batch": "B", "round": 2}}
    mask = {"start": 0, "end": 3, "token": "[X]"}
    return {
        "id": id,
        "meta": {"model": "m", "scores": [1, None]},
        "contributor": {"id": "p-4", "answers": [{"question": "age", "value": 30}]},
        "personas": [{"speaker": "Ferryman", "kind": "character", "lines": ["I row."]}],
        "turns": [
            {"role": "user", "text": prompt, "meta": {"at": 3}},
            {"role": "assistant", "text": "=1+1", "speaker": "Ferryman", "alternatives": [{"text": "No."}]},
            {"role": "user", "text": "[X] 😀", "masks": [mask]},
        ],
        "annotations": [author | {"annotator": name, "answers": answers} for name in "ab"],
        "resolutions": [answers[0] | {"scheme": "crd", "method": "vote", "raters": 2, "votes": {"convo": 2}}],
    }


@pytest.fixture
def given(load):
    bare = {"id": "bare", "turns": [{"role": "user", "text": "Hi"}]}
    lines = [conversation("one", "Is it far?"), bare, conversation("two", "Is it near?")]
    return load("\n".join(map(json.dumps, lines))).records


def export(key, records, **options):
    file, writer = io.BytesIO(), WRITERS[key]
    writer.export(iter(records), file, WriteOptions(labels=writer.labels[0], **options))
    return file.getvalue()


def test_each_writer_is_listed():
    assert {*WHOLE, *TURNS_AND_IDS, *ONLY_LABELS, *SPECIAL} == set(WRITERS)


@pytest.mark.parametrize("key", WHOLE)
def test_everything_comes_back(load, given, key):
    result = load(export(key, given))
    if key == "excel":
        assert not result.notes
        for record in given:
            record["turns"][-1].pop("masks", None)
    assert result.records == given


@pytest.mark.parametrize("key", WHOLE)
def test_splits_come_back(load, given, key):
    splits = {"one": "train", "bare": "validation", "two": "test"}
    data = export(key, [each | {"split": splits[each["id"]]} for each in given], splits=True)
    records = load(data).records
    assert {each["id"]: each["meta"]["split"] for each in records} == splits
    assert sorted(len(each["annotations"]) for each in records) == [0, 2, 2]


def test_excel_gives_back_long_and_odd_texts_from_full_sheets(load, monkeypatch):
    monkeypatch.setattr("datasets.formats.writers.xlsx.MAX_ROWS", 3)
    texts = ["😀 far " * 9000, "a\x07b _x0041_ <&>\r\n", " 007 ", "", "TRUE"]
    values = [*texts, True, 0, 1.5, "[1, 2]", {"a": [1]}]
    answers = [{"turn": 0, "question": f"q{at}", "value": value} for at, value in enumerate(values)]
    line = {"id": "007", "turns": [{"role": "user", "text": text} for text in texts]}
    given = load(json.dumps(line | {"annotations": [{"answers": answers}]})).records
    assert repr(load(export("excel", given)).records) == repr(given)


def test_excel_tells_apart_conversations_with_one_id(load, given):
    records = load(export("excel", [each | {"id": "same"} for each in given])).records
    assert [each["annotations"] for each in records] == [each["annotations"] for each in given]


def test_an_excel_export_may_be_sorted_but_not_lose_a_turn(load, given):
    book, file = openpyxl.load_workbook(io.BytesIO(export("excel", given))), io.BytesIO()
    rows = list(book["Turns"].values)
    book["Turns"].delete_rows(2, len(rows))
    for row in reversed(rows[2:]):
        book["Turns"].append([cell if cell != "=1+1" else "Two" for cell in row])
    book.save(file)
    result = load(file.getvalue())
    assert result.texts == ["Hi", "Is it near?", "Two", "[X] 😀"]
    assert result.records[1]["annotations"] == given[2]["annotations"]
    assert result.places == [(2, "skipped")]


def test_label_studios_resolved_labels_are_no_annotator(load, given):
    record = load(export("label_studio", given)).records[0]
    assert [each["annotator"] for each in record["annotations"]] == ["a", "b"]
    assert {"scheme": "label-studio", "turn": 0, "question": "motive", "value": "convo"} in record[
        "resolutions"
    ]


@pytest.mark.parametrize("key", TURNS_AND_IDS)
def test_the_turns_and_ids_come_back(load, given, key):
    def said(records):
        return [(each["id"], [(turn["role"], turn["text"]) for turn in each["turns"]]) for each in records]

    assert said(load(export(key, given)).records) == said(given)


@pytest.mark.parametrize("key", ONLY_LABELS)
def test_a_table_of_labels_is_not_taken_for_chats(load, given, key):
    with pytest.raises(UnreadableFile, match="Turnmark's table of labels"):
        load(export(key, given))
