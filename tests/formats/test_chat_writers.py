import csv
import io
import json
import zipfile
from copy import deepcopy
from xml.etree import ElementTree

import pytest

from annotation.schemes.engine.builtin import builtin_schemes
from datasets.formats import WRITERS, WriteOptions

KEYS = ["label_studio", "crd", "dissatisfaction", "openai", "preferences"]


def export(key, records, **options):
    file = io.BytesIO()
    notes = WRITERS[key].export(
        iter(records), file, WriteOptions(**{"labels": WRITERS[key].labels[0]} | options)
    )
    return file.getvalue(), notes


def lines(key, records, **options):
    return [json.loads(line) for line in export(key, records, **options)[0].decode().splitlines()]


def rows(records, **options):
    return list(csv.reader(io.StringIO(export("crd", records, **options)[0].decode(), newline="")))[1:]


def chat(*texts, id="c1", annotations=(), **more):
    turns = [
        {"role": ("user", "assistant")[n % 2], "text": text, "speaker": None, "alternatives": [], "meta": {}}
        for n, text in enumerate(texts)
    ]
    return {"id": id, "meta": {}, "personas": [], "turns": turns, "annotations": list(annotations), **more}


def answers(*given):
    return [dict(zip(("turn", "question", "value"), answer, strict=True)) for answer in given]


def rating(annotator, *given, scheme="crd", source="worker"):
    return {"scheme": scheme, "annotator": annotator, "source": source, "answers": answers(*given)}


def values(annotation):
    return {(answer["turn"], answer["question"]): answer["value"] for answer in annotation["answers"]}


@pytest.mark.parametrize("name", ["vanilla.csv", "boss.csv", "classmate.csv"])
def test_crds_files_survive_export_and_import(load, shared, name):
    first = load((shared / "data" / "crd" / name).read_bytes(), name=name).records
    again = load(export("crd", first)[0], name=name)
    assert again.records == first
    assert not again.notes


def test_crd_takes_the_resolved_label_or_the_one_that_all_gave():
    ratings = [
        rating("a-1", (0, "motive", "joke"), (1, "naturalness", "nat"), (2, "motive", "convo")),
        rating("a-2", (0, "motive", "convo"), (1, "naturalness", "nat"), (2, "motive", "reset")),
    ]
    record = chat("Hi", "Hello", "Bye", annotations=ratings, resolutions=answers((0, "motive", "convo")))
    assert rows([record]) == [
        ["c1", "H: Hi", "convo", ""],
        ["", "Bot: Hello", "", "nat"],
        ["", "H: Bye", "", ""],
    ]
    assert export("crd", [record])[1] == ["Cells left empty, as their labels disagree: 1."]
    assert [row[2:] for row in rows([record], labels="resolved")] == [["convo", ""], ["", ""], ["", ""]]
    firsts = [(row[0], row[2]) for row in rows([record], labels="raw") if row[0]]
    assert firsts == [("c1 (a-1)", "joke"), ("c1 (a-2)", "convo")]


def test_formulas_stay_text_in_crd(load):
    texts = ["=SUM(A1:A9)", '@x, "y"\n,Bot: -1']
    record = chat(*texts, id="=1+1", annotations=[rating("a-1", (0, "motive", "+cmd"))])
    assert not [cell for row in rows([record]) for cell in row if cell.startswith(tuple("=+-@"))]
    assert load(export("crd", [record])[0]).texts == texts


def test_two_conversations_with_one_id_stay_apart_in_crd(load):
    assert len(load(export("crd", [chat("One"), chat("Two")])[0]).records) == 2


def test_kim_et_als_sample_survives_export_and_import(load, shared):
    sample = (shared / "data" / "dissatisfaction" / "sample.json").read_bytes()
    first = load(sample).records
    written, notes = export("dissatisfaction", first)
    assert load(written).records == first
    assert not notes
    ours, theirs = (json.loads(data)["abcdef123456"] for data in (written, sample))
    assert ours.keys() == theirs.keys()
    assert (ours["user_info"], ours["created_at"]) == (theirs["user_info"], theirs["created_at"])
    assert ours["chat_data_1"].keys() == theirs["chat_data_1"].keys()


def test_a_wholly_masked_chat_keeps_its_responses(load, shared):
    data = json.loads((shared / "data" / "dissatisfaction" / "sample.json").read_bytes())
    data["abcdef123456"]["chat_data_1"]["chat_log"] = "[MASKED: WHOLE CHAT]"
    first = load(json.dumps(data)).records
    assert load(export("dissatisfaction", first)[0]).records == first


def test_self_reports_gather_under_their_person_and_repeated_replies_keep_their_turn(load):
    tactic = {"tactic_type": "user_prompt", "tactic_turn": 2, "tactic_code": "T1", "tactic_theme": "T_repeat"}
    said = [
        (1, "dissatisfied", True),
        (1, "D_refuse", 9),
        (1, "tactics", [tactic]),
        (None, "memory_level", 4),
    ]
    texts = ["Again", "No."] * 4

    def report(id, who, *given):
        return chat(*texts, id=id, annotations=[rating(who, *given, scheme="self-report")])

    records = [
        report("x", "a-1", *said),
        report("y", "a-2", (3, "dissatisfied", False)),
        chat("Unlabelled"),
        report("z", "a-1", (None, "knowledge_level", 6)),
    ]
    written, notes = export("dissatisfaction", records)
    people = json.loads(written)
    assert people["a-1"]["user_info"] == {"LLM_knowledge": {"knowledge_level": 6}}
    assert people["a-2"]["chat_data_1"]["dissatisfaction_responses"] == []
    assert notes == ["Conversations left out, as they have no dissatisfaction labels: 1."]
    again = load(written).records
    assert [record["id"] for record in again] == ["a-1-chat_data_1", "a-1-chat_data_2", "a-2-chat_data_1"]
    assert values(again[0]["annotations"][0]) == values(rating("", *said, (None, "knowledge_level", 6)))


def test_a_rater_is_not_given_the_contributors_questionnaire():
    scores = [(1, "dissatisfied", True), (1, "overall", 3)]
    record = chat(
        "Hi",
        "No.",
        annotations=[rating("a-1", *scores, scheme="dissatisfaction")],
        resolutions=answers(*scores),
        contributor={"id": "p-4", "answers": [{"question": "age", "value": 30}]},
    )
    rater = json.loads(export("dissatisfaction", [record])[0])["a-1"]
    assert (rater["user_info"], rater["chat_data_1"]["label_source"]) == ({}, "worker")
    owner = json.loads(export("dissatisfaction", [record], labels="resolved")[0])["p-4"]
    assert owner["user_info"] == {"age": 30}
    assert owner["chat_data_1"]["dissatisfaction_responses"][0]["dissatisfaction_overall_score"] == 3


def test_label_studio_counts_utf16_units_and_comes_back_through_the_reader(load):
    given = [
        (0, "act", "Request"),
        (0, "act:Request", [{"start": 8, "end": 14}]),
        (1, "overall", 7),
        (1, "reason", "It would not <help> & was rude about it."),
        (None, "topics", ["money", "shops"]),
    ]
    record = chat(
        "👩‍💻 🙂\r\n refund 🙂",
        "No.",
        meta={"setting": "shop"},
        annotations=[rating("a-17", *given), rating("m", (1, "naturalness", "nat"), source="model")],
        resolutions=answers((1, "overall", 6)),
    )
    written = export("label_studio", [record], schemes=[s.as_data() for s in builtin_schemes().values()])[0]
    with zipfile.ZipFile(io.BytesIO(written)) as folder:
        (task,), config = (
            json.loads(folder.read("tasks.json")),
            ElementTree.fromstring(folder.read("config.xml")),
        )
    span = task["annotations"][0]["result"][0]["value"]
    assert (span["start"], span["startOffset"], span["endOffset"], span["text"]) == ("0", 11, 17, "refund")
    assert len(config.find("*[@name='naturalness']")) == 11
    for result in [result for item in task["annotations"] + task["predictions"] for result in item["result"]]:
        control = config.find(f"*[@name='{result['from_name']}']")
        assert control.tag.lower() == result["type"]
        assert not len(control) or {*result["value"][result["type"]]} <= {x.get("value") for x in control}

    (again,) = load(written, name="export.zip").records
    assert (again["id"], again["meta"]["setting"]) == ("c1", "shop")
    assert [(t["role"], t["text"]) for t in again["turns"]] == [
        (t["role"], t["text"]) for t in record["turns"]
    ]
    worker, model = again["annotations"]
    assert (worker["annotator"], values(worker)) == ("a-17", values(rating("", *given)))
    assert values({"answers": again["resolutions"]}) == {(1, "overall"): 6}
    assert (model["source"], values(model)[1, "naturalness"]) == ("model", "nat")


def label_studio_tasks(*annotators):
    ratings = [rating(name, (None, "ok", "yes")) for name in annotators]
    record = chat("Hi", "Hello", annotations=ratings, meta={"time": "2026-01-02T03:04:05Z"})
    with zipfile.ZipFile(io.BytesIO(export("label_studio", [record])[0])) as folder:
        return json.loads(folder.read("tasks.json"))


def test_raters_stay_apart_through_label_studio(load):
    """As bench/label_studio_round_trip.py finds it: the importer owns all, and unknown keys are dropped."""
    (task,) = label_studio_tasks("a-1", "a-2")
    kept = [
        {"completed_by": 1, "import_id": each["id"], "result": each["result"]} for each in task["annotations"]
    ]
    copied_there = kept[0] | {"completed_by": 2, "import_id": None}
    task |= {"annotations": [*kept, copied_there], "predictions": [7], "created_at": "2027-01-01T00:00:00Z"}
    loaded = load(json.dumps([task]), name="project-1.json")
    (again,) = loaded.records
    assert [(each["annotator"], values(each)) for each in again["annotations"]] == [
        (name, {(None, "ok"): "yes"}) for name in ("a-1", "a-2", "label-studio-2")
    ]
    assert again["meta"]["time"] == "2026-01-02T03:04:05Z"
    assert "by id alone" in str(loaded.notes)


def test_a_label_studio_file_that_names_raters_only_by_a_key_is_read_whole(load):
    """Release 0.1.0 wrote these."""
    result = [
        {"id": "r0", "from_name": "ok", "to_name": "chat", "type": "choices", "value": {"choices": ["yes"]}}
    ]
    given = [{"completed_by": None, "turnmark_annotator": name, "result": result} for name in ("a-1", "a-2")]
    (task,) = label_studio_tasks()
    (again,) = load(json.dumps([task | {"annotations": given}]), name="tasks.json").records
    assert [(each["annotator"], values(each)) for each in again["annotations"]] == [
        (name, {(None, "ok"): "yes"}) for name in ("a-1", "a-2")
    ]


@pytest.mark.parametrize("name", ["drone_training", "toy_chat_fine_tuning", "written_tool_results"])
def test_openai_messages_survive_export_and_import(load, shared, name):
    def said(records):
        return [[(turn["role"], turn["text"]) for turn in record["turns"]] for record in records]

    first = load((shared / "data" / "formats" / "openai_messages" / f"{name}.jsonl").read_bytes()).records
    again = load(export("openai", first)[0]).records
    assert said(again) == said(first)
    assert [record["meta"].get("tools") for record in again] == [
        record["meta"].get("tools") for record in first
    ]


def test_parallel_calls_share_a_message_and_labels_follow_their_turn():
    record = chat(
        "Go", "a(1)", "b(2)", "B", "A", "Done", annotations=[rating("a-1", (5, "naturalness", "nat"))]
    )
    for turn, tool, kind in zip(record["turns"][1:], "abba", ["call"] * 2 + ["result"] * 2, strict=False):
        turn |= {"role": "tool", "meta": {"tool": tool, "kind": kind}}
    (line,) = lines("openai", [record])
    assert [call["id"] for call in line["messages"][1]["tool_calls"]] == ["call_1", "call_2"]
    assert [message["tool_call_id"] for message in line["messages"][2:4]] == ["call_2", "call_1"]
    assert line["messages"][line["annotations"][0]["answers"][0]["message"]]["content"] == "Done"


def compared():
    votes = {"a-1": 2, "a-2": "tie", "a-3": 9}
    ratings = [rating(who, (1, "preference", vote), scheme="preference") for who, vote in votes.items()]
    record = chat("Hi", "A", "Later", annotations=ratings, resolutions=answers((1, "preference", 0)))
    record["turns"][1]["alternatives"] = [{"text": text, "meta": {"model": text.lower()}} for text in "BC"]
    return record


def test_the_best_reply_is_paired_with_each_other_one():
    def pairs(**options):
        found = lines("preferences", [compared()], **options)
        assert all(pair["prompt"] == [{"role": "user", "content": "Hi"}] for pair in found)
        return [pair["chosen"][0]["content"] + pair["rejected"][0]["content"] for pair in found]

    assert (pairs(), pairs(labels="resolved")) == (["CA", "CB"], ["AB", "AC"])
    assert export("preferences", [compared()])[1] == [
        "Ties, which give no pair: 1.",
        "Preferences left out, as they name no reply of their turn: 1.",
    ]


def test_a_files_own_rejected_reply_makes_a_pair_and_a_regenerated_one_does_not():
    record = compared() | {"annotations": []}
    assert "empty" in export("preferences", [record])[1][0]
    record["turns"][1]["alternatives"][1]["meta"]["rejected"] = True
    assert [(x["rejected_model"], x["source"]) for x in lines("preferences", [record])] == [("c", "imported")]


@pytest.mark.parametrize("key", KEYS)
def test_equal_data_gives_equal_bytes_with_its_split(key):
    record = compared() | {"meta": {"b": {"y": 1, "x": 2}, "a": 2}, "split": "validation"}
    record["annotations"].append(rating("a-4", (1, "dissatisfied", True), scheme="dissatisfaction"))
    before = deepcopy(record)
    written = export(key, [record], splits=True)[0]
    assert record == before
    assert export(key, [record | {"meta": {"a": 2, "b": {"x": 2, "y": 1}}}], splits=True)[0] == written
    if WRITERS[key].is_folder:
        written = zipfile.ZipFile(io.BytesIO(written)).read("tasks.json")
    assert b"validation" in written
