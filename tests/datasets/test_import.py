import json
from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.models import AuditEvent
from annotation.models.answers import Label
from common.refusal import Refusal
from datasets.importing import create_dataset, summarise
from datasets.importing.lookups import conversations_with
from datasets.models import Conversation, Original, Turn, Upload, UploadNote
from tests.factories.datasets import chat, import_bytes, jsonl, labelled, queue, records, report, stored_files

EMAIL = "priya.nair@example.com"


def names(dataset):
    return [record["id"] for record in records(dataset)]


def test_crd_imports_to_the_published_figures(dataset, shared):
    folder = shared / "data" / "crd"
    for setting, expected in json.loads((folder / "expected.json").read_text()).items():
        upload = import_bytes(dataset, (folder / f"{setting}.csv").read_bytes(), f"{setting}.csv")
        assert (upload.job.state, upload.format) == ("done", "crd")
        assert (upload.conversation_count, upload.turn_count) == (
            expected["conversations"],
            expected["turns"],
        )
        roles = Counter(Turn.objects.filter(conversation__upload=upload).values_list("role", flat=True))
        assert roles == {"user": expected["user_turns"], "assistant": expected["assistant_turns"]}
        labels = Label.objects.filter(annotation__conversation__upload=upload, annotation__source="imported")
        for question in ("motive", "naturalness"):
            values = labels.filter(question=question).values_list("value", flat=True)
            assert Counter(map(json.loads, values)) == expected[question]
    assert (Conversation.objects.ready().count(), Turn.objects.count()) == (85, 1678)

    again = import_bytes(dataset, (folder / "boss.csv").read_bytes(), "boss (1).csv")
    assert (again.conversation_count, again.duplicate_count, Conversation.objects.count()) == (0, 28, 85)
    assert not again.notes.filter(message__contains="different").exists()


def test_personal_data_is_kept_only_in_the_original(dataset):
    private = chat(f"Write to {EMAIL}", "Done", id=EMAIL, meta={"from": EMAIL}, contributor={"id": EMAIL})
    private["personas"] = [{"lines": [f"My address is {EMAIL}."]}]
    private["turns"][1] |= {"speaker": EMAIL, "meta": {"to": EMAIL}, "alternatives": [{"text": EMAIL}]}
    private["annotations"] = [{"answers": [{"question": "note", "value": EMAIL}]}]
    upload = import_bytes(dataset, jsonl(private, chat("Hi", "Hello"), chat("Another", id=EMAIL)))
    assert (upload.conversation_count, upload.mask_count) == (3, 2)
    for model in (Conversation, Turn, Label, UploadNote, AuditEvent):
        assert "priya" not in str(list(model.objects.values()))
    assert [original.conversation.line for original in Original.objects.order_by("pk")] == [1, 3]
    assert Original.objects.earliest("pk").record["turns"][0]["text"] == f"Write to {EMAIL}"
    turn = records(dataset)[0]["turns"][0]
    assert [turn["text"][mask["start"] : mask["end"]] for mask in turn["masks"]] == ["[MASKED: USER CONTENT]"]
    assert stored_files() == []


def test_with_masking_off_a_record_comes_back_whole_and_has_no_original(project):
    dataset = create_dataset(project=project, name="Raw", masking="off", actor=None)
    turn = {"role": "user", "text": f"{EMAIL}\r\n\t\\N 😀", "speaker": "Mira", "meta": {"x": [1.5, None]}}
    record = {
        "id": "c1",
        "meta": {"big": 1e30, "n": 5},
        "personas": [{"speaker": "Mira", "lines": ["I keep bees."]}],
        "contributor": {"id": "p-4", "answers": [{"question": "level", "value": 3}]},
        "turns": [turn | {"alternatives": [{"text": "Other", "meta": {}}]}],
        "annotations": [],
    }
    import_bytes(dataset, jsonl(record))
    assert records(dataset) == [record]
    assert not Original.objects.exists()


def test_with_masking_off_tokens_become_masks_and_ids_stay_apart(project):
    dataset = create_dataset(project=project, name="Raw", masking="off", actor=None)
    tokens = chat("Hi", "Ask [MASKED: PROPER NOUN]", id="c")
    tokens["turns"][0]["alternatives"] = [{"text": "[MASKED: LINK]"}]
    upload = import_bytes(dataset, jsonl(tokens, *(chat(f"Chat {number}", id="c") for number in range(11))))
    assert (upload.conversation_count, upload.turn_count, upload.mask_count) == (12, 13, 2)
    first, reply = records(dataset)[0]["turns"]
    assert [(mask["start"], mask["end"], mask["kind"]) for mask in reply["masks"]] == [(4, 25, "name")]
    assert len(first["alternatives"][0]["masks"]) == 1
    assert names(dataset)[:3] == ["c", "c~2", "c~3"]
    assert len(set(names(dataset))) == 12


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.scenario("S13")
def test_s13_other_encodings_import_as_written(dataset, encoding):
    text = json.dumps({"id": "c1"} | chat("Un café, s'il vous plaît"), ensure_ascii=False)
    import_bytes(dataset, text.encode(encoding))
    assert [(r["id"], r["turns"][0]["text"]) for r in records(dataset)] == [
        ("c1", "Un café, s'il vous plaît")
    ]


@pytest.mark.scenario("S14")
def test_s14_a_zero_byte_is_replaced_and_reported_by_its_line(dataset):
    upload = import_bytes(dataset, jsonl(chat("one"), chat("t\0wo"), chat("three")))
    assert [record["turns"][0]["text"] for record in records(dataset)] == ["one", "t\ufffdwo", "three"]
    assert report(upload) == [(2, "altered")]


def test_bad_lines_and_unfit_labels_are_reported_by_line(dataset):
    upload = import_bytes(dataset, jsonl(chat("Hi"), "{broken", labelled("no such motive"), {"turns": []}))
    assert report(upload) == [(2, "skipped"), (3, "kept"), (4, "skipped")]
    assert summarise(upload) == "Added 2 conversations with 3 turns."


def test_a_file_with_nothing_readable_fails_with_the_first_reasons(dataset):
    upload = import_bytes(dataset, jsonl(*[{"turns": [{"role": "robot", "text": EMAIL}]}] * 5))
    assert upload.job.state == "failed"
    assert upload.job.error.startswith("chats.jsonl: No conversation could be read. Line 1: turns[0].role")
    assert (upload.job.error.count("Line"), upload.notes.count(), stored_files()) == (3, 5, [])


def test_a_file_of_no_known_format_fails_and_is_deleted(dataset):
    upload = import_bytes(dataset, b"%PDF-1.7 and so on", "paper.pdf")
    assert "paper.pdf: The file looks like a PDF document" in summarise(upload)
    assert stored_files() == []


@pytest.mark.scenario("S15")
def test_the_same_file_under_another_name_adds_nothing(dataset, small_chunks):
    data = jsonl(chat("Hi"), chat("Hi"), chat(EMAIL, id="c1"), chat("Hi"), labelled("joke"))
    assert import_bytes(dataset, data).conversation_count == 5
    again = import_bytes(dataset, data, "copy.txt")
    assert (again.job.state, again.duplicate_count, Conversation.objects.count()) == ("done", 5, 5)
    assert report(again) == [(line, "duplicate") for line in range(1, 6)]
    assert "already in the dataset" in summarise(again)
    assert Label.objects.count() == 1


def test_a_grown_file_adds_only_what_is_new(dataset):
    import_bytes(dataset, jsonl(chat("a"), chat("b")))
    upload = import_bytes(dataset, jsonl(chat("new"), chat("a"), chat("b")))
    assert summarise(upload) == "Added 1 conversation with 1 turn. 2 were already in the dataset."


def test_a_datasets_own_masked_records_are_duplicates(dataset):
    import_bytes(dataset, jsonl(chat(f"I am {EMAIL}", id="c1"), chat("Hi")))
    assert import_bytes(dataset, jsonl(*records(dataset))).duplicate_count == 2


def test_another_dataset_takes_the_same_file(dataset, project):
    other = create_dataset(project=project, name="Other", masking="patterns", actor=None)
    for target in (dataset, other):
        assert report(import_bytes(target, jsonl(chat("Hi", id="c1")))) == []
        assert names(target) == ["c1"]


def test_a_different_conversation_under_a_taken_id_is_kept_and_reported(dataset):
    import_bytes(dataset, jsonl(chat("first", id="c1")))
    upload = import_bytes(
        dataset, jsonl(chat("second", id="c1"), chat("first", id="c1", meta={"model": "b"}))
    )
    assert names(dataset) == ["c1", "c1~2", "c1~3"]
    assert report(upload) == [(1, "altered"), (2, "altered")]


def test_one_id_on_very_many_conversations_loses_none(dataset):
    import_bytes(dataset, jsonl(*(chat(str(number), id="x" * 200) for number in range(30))))
    assert len(set(names(dataset))) == 30


def test_a_second_file_without_ids_gets_one_line_of_report(dataset, small_chunks):
    import_bytes(dataset, jsonl(*(chat(f"a{number}") for number in range(5))))
    upload = import_bytes(dataset, jsonl(*(chat(f"b{number}") for number in range(5))))
    assert (len(set(names(dataset))), report(upload)) == (10, [(1, "kept")])


@pytest.mark.parametrize("files", [1, 2])
def test_a_duplicate_with_other_labels_is_reported(dataset, files):
    first, others = labelled("joke", id="c1"), [labelled("convo", id="c1"), labelled("joke", id="c1")]
    if files == 2:
        import_bytes(dataset, jsonl(first))
    upload = import_bytes(dataset, jsonl(first, *others))
    assert report(upload)[-2:] == [(2, "skipped"), (3, "duplicate")]
    assert "different labels" in upload.notes.get(line=2).message


@pytest.mark.scenario("S15")
def test_s15_an_import_into_a_large_dataset_costs_the_same_queries_as_into_an_empty_one(dataset, project):
    large = create_dataset(project=project, name="Large", masking="patterns", actor=None)
    import_bytes(large, jsonl(*(chat("Old", id=f"old-{number}") for number in range(1500))))
    counts = []
    for target in (dataset, large):
        with CaptureQueriesContext(connection) as queries:
            import_bytes(target, jsonl(*(chat("New", EMAIL, id=f"new-{number}") for number in range(200))))
        counts.append(sum("jobs_job" not in query["sql"] for query in queries))
    assert counts[0] == counts[1] < 90


@pytest.mark.parametrize(
    ("field", "index"), [("name", "one_conversation_a_name"), ("fingerprint", "no_conversation_twice")]
)
@pytest.mark.scenario("S15")
def test_an_imports_look_ups_never_walk_the_dataset(dataset, field, index):
    if connection.vendor == "postgresql":
        connection.cursor().execute("SET LOCAL enable_seqscan = off")
    plan = conversations_with(dataset, field, list("abcdef")).explain()
    assert (index if connection.vendor == "postgresql" else f"({field}=?)") in plan


def test_a_file_is_stored_under_a_random_name(dataset):
    upload = queue(dataset, jsonl(chat("Hi")), "priya.jsonl")
    assert (upload.name, upload.job.concurrency_key) == ("priya.jsonl", f"dataset-{dataset.pk}")
    assert ["priya" in str(path) for path in stored_files()] == [False]


def test_a_file_for_a_dataset_that_was_just_deleted_is_not_kept(dataset):
    type(dataset).objects.all().delete()
    with pytest.raises(Refusal, match="deleted"):
        queue(dataset, jsonl(chat("Hi")))
    assert (stored_files(), Upload.objects.count()) == ([], 0)


@pytest.mark.scenario("S22")
def test_s22_matches_that_overlap_become_one_mask(dataset):
    import_bytes(dataset, jsonl(chat("text me on +1 415 555 0134@sms.example today")))
    assert records(dataset)[0]["turns"][0]["text"] == "text me on [MASKED: USER CONTENT] today"
