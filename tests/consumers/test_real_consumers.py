"""Hugging Face `datasets`, pandas and ConvoKit open the exports, in one process since they load slowly."""

import json
import os

import pytest

from tests.samples.consumers import TEXTS, TIME, VALUES, conversation, unzipped, written

SCRIPT = """
import json, os, shutil, sys
import convokit, datasets, pandas

os.chdir(sys.argv[1])

def load(*args):
    return {split: rows.to_list() for split, rows in datasets.load_dataset(*args).items()}

def rows(frame):
    return json.loads(frame.to_json(orient="records"))

seen = {name: load("hub", name) for name in ("resolved", "conversations")}
seen["default"] = load("hub")
seen["unlabelled"] = load("plain")
shutil.rmtree("plain")
os.rename("newer", "plain")
seen["newer"] = load("plain")
seen["parquet"] = rows(pandas.read_parquet("labels.parquet"))
seen["csv"] = rows(pandas.read_csv("labels.csv"))
sheets = pandas.read_excel("labels.xlsx", sheet_name=None, dtype=object)
seen["excel"] = {name: rows(sheet) for name, sheet in sheets.items()}
corpus = convokit.Corpus(filename="corpus")
seen["convokit"] = [
    {
        "meta": dict(talk.meta),
        "is_whole": talk.check_integrity(verbose=False),
        "turns": [[u.text, u.speaker.id, dict(u.meta)] for u in talk.get_chronological_utterance_list()],
    }
    for talk in corpus.iter_conversations()
]
seen["corpus"] = [dict(corpus.meta), len(corpus.get_utterances_dataframe())]
print(json.dumps(seen))
"""


@pytest.fixture(scope="module")
def seen(consumer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    options = {"splits": True, "title": "Café:\n---\nchats", "licence": "CC-BY-4.0"}
    unzipped(written("huggingface", **options)[0], folder / "hub")
    unzipped(written("convokit", **options)[0], folder / "corpus")
    for name, text in (("plain", "old"), ("newer", "new")):
        unzipped(written("huggingface", [conversation("c", [text], [])])[0], folder / name)
        # As `unzip` leaves them.
        for path in (folder / name).rglob("*"):
            os.utime(path, (315532800, 315532800))
    for format, extension in (("parquet", "parquet"), ("excel", "xlsx"), ("csv", "csv")):
        (folder / f"labels.{extension}").write_bytes(written(format, **options)[0])
    return consumer(SCRIPT, folder)


def values(rows):
    return [row["value"] if row["value_type"] == "text" else json.loads(row["value"]) for row in rows]


def test_datasets_loads_each_config_with_the_splits_that_have_rows(seen):
    assert {split: len(rows) for split, rows in seen["default"].items()} == {"train": 7, "test": 7}
    assert list(seen["conversations"]) == ["train", "validation", "test"]
    assert [(row["number"], row["raters"]) for row in seen["resolved"]["train"]] == [(3, 2)]


def test_datasets_changes_neither_times_nor_values_of_mixed_types(seen):
    [talk] = seen["conversations"]["test"]
    assert (talk["id"], [turn["text"] for turn in talk["turns"]]) == (TIME, TEXTS)
    assert values(seen["default"]["test"]) == VALUES


def test_datasets_does_not_take_a_newer_export_for_the_one_it_cached(seen):
    assert [seen[name]["train"][0]["turns"][0]["text"] for name in ("unlabelled", "newer")] == ["old", "new"]


def test_pandas_reads_parquet(seen):
    raw = [row for row in seen["parquet"] if row["kind"] == "raw"]
    assert values(raw) == VALUES * 2
    assert [row["text"] for row in raw[:5]] == [*TEXTS, None]
    assert [row["number"] for row in raw[:7]] == [None, 3, None, None, None, -2.5, None]
    [resolved] = [row for row in seen["parquet"] if row["kind"] == "resolved"]
    assert (resolved["method"], resolved["annotator"], resolved["split"]) == ("majority", None, "train")


def test_pandas_reads_excel_and_csv(seen):
    sheets = seen["excel"]
    assert list(sheets) == ["Answers", "Resolved", "Turns", "Conversations", "About"]
    assert [row["text"] for row in sheets["Turns"][:4]] == TEXTS
    assert [row["value"] for row in sheets["Answers"][:6]] == ["@home", 3, True, '["a","b"]', "3", -2.5]
    assert [row["split"] for row in sheets["Conversations"]] == ["train", "test", "validation"]
    assert [(row["text"], row["split"]) for row in seen["csv"][::7]] == [
        ("'=1+1", "train"),
        ("'=1+1", "test"),
    ]


def test_convokit_loads_whole_conversations_with_their_labels(seen):
    first, second, third = talks = seen["convokit"]
    assert all(talk["is_whole"] for talk in talks)
    assert (second["meta"]["id"], second["meta"]["split"]) == (TIME, "test")
    assert [turn[0] for turn in first["turns"]] == TEXTS
    metas = [*(turn[2] for turn in first["turns"]), first["meta"]]
    assert [answer["value"] for meta in metas for answer in meta["answers"]] == VALUES
    assert metas[1]["resolved"][0]["method"] == "majority"
    assert [talk["turns"][0][1] for talk in talks] == ["contributor.p", "contributor.p", "c3.user"]
    assert third["turns"][1][1] != first["turns"][1][1]
    assert (seen["corpus"][0]["licence"], seen["corpus"][1]) == ("CC-BY-4.0", 10)
