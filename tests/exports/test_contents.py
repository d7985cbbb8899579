import csv
import hashlib
import io
import tracemalloc

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.annotators import create_annotator
from annotation.exports.contents import Contents
from annotation.labelling.batches.progress import progress_of
from annotation.labelling.batches.slots import fill_slots, positions_of
from annotation.models import Annotation, Assignment, Enrolment, Resolution
from common.refusal import Refusal
from datasets.models import Conversation
from tests.factories.datasets import make_dataset
from tests.factories.exports import annotators, content, records
from tests.factories.labelling import annotate, bare_batch


@pytest.fixture
def first(batch):
    return batch.dataset.conversations.get(name="c0")


@pytest.mark.scenario("S19")
def test_three_raters_give_two_records_and_six_annotations_as_the_progress_page_says(batch, exported):
    fill_slots(batch, positions_of(batch))
    batch.slots.update(is_filled=True)
    export = exported(batch=batch)
    assert [(record["id"], annotators(record)) for record in records(export)] == [
        ("c0", ["a-1", "a-2", "a-3"]),
        ("c1", ["a-1", "a-2", "a-3"]),
    ]
    progress = progress_of(batch)
    assert (export.conversation_count, export.annotation_count) == (progress.conversations, progress.filled)

    table = exported("csv", batch=batch)
    rows = list(csv.DictReader(io.StringIO(content(table).decode())))
    assert len({(row["conversation"], row["annotator"]) for row in rows}) == 6
    assert len(rows) == table.answer_count == 12


def test_the_bytes_are_fixed_by_the_data_alone(project, exported):
    dataset = make_dataset(project, 1, turns=1, meta=lambda number: {"zz": 1.0, "b": {"yy": "é", "c": 2}})
    batch = bare_batch(dataset)
    annotate(dataset.conversations.get(), "a-1", [(0, "motive", "joke"), (None, "n", 5.0)], batch)
    expected = (
        '{"id":"c0","meta":{"b":{"c":2,"yy":"é"},"zz":1.0},"personas":[],"turns":[{"role":"user",'
        '"text":"Turn 0 of chat 0.","speaker":null,"alternatives":[],"meta":{}}],'
        '"annotations":[{"scheme":"crd",'
        '"scheme_version":1,"annotator":"a-1","source":"worker","answers":[{"turn":0,"question":"motive",'
        '"value":"joke"},{"turn":null,"question":"n","value":5.0}]}],'
        '"resolutions":[{"scheme":"crd","turn":0,"question":"motive","value":"joke","method":"single",'
        '"raters":1,"votes":[{"count":1,"value":"joke"}]}]}\n'
    ).encode()
    for export in (exported(batch=batch), exported(batch=batch)):
        assert content(export) == expected
        assert (export.size, export.sha256) == (len(expected), hashlib.sha256(expected).hexdigest())


@pytest.mark.scenario("S7")
def test_a_skip_or_a_draft_is_not_an_answer_and_names_stay_out(project, exported):
    batch = bare_batch(make_dataset(project))
    worker = create_annotator(project.pk, name="Odalys Brandt")
    enrolment = Enrolment.objects.create(batch=batch, annotator=worker)
    draft = [{"turn": 0, "question": "motive", "value": "joke"}]
    for item, state in zip(batch.items.order_by("position"), ("skipped", "active", "submitted"), strict=True):
        work = Assignment.objects.create(enrolment=enrolment, item=item, state=state, draft=draft)
    annotate(work.item.conversation, worker.pseudonym, batch=batch, assignment=work)
    export = exported(batch=batch)
    assert list(map(annotators, records(export))) == [[worker.pseudonym], [], []]
    for file in (export, exported("csv", batch=batch), exported(dataset=batch.dataset)):
        assert b"joke" not in content(file)
        assert b"Odalys" not in content(file)


def test_a_batch_holds_its_own_labels_and_a_dataset_all_of_them(batch, first, exported):
    annotate(first, "file")
    annotate(first, "a-1", batch=bare_batch(batch.dataset, name="Round two"))
    annotate(first, "replaced", batch=batch, is_current=False)
    Resolution.objects.create(conversation=first, scheme="crd", turn=0, question="motive", value='"convo"')
    Conversation.objects.create(dataset=batch.dataset, name="still importing", fingerprint="x")
    make_dataset(batch.project, name="Other")

    of_batch = records(exported(batch=batch))[0]
    assert annotators(of_batch) == ["a-1", "a-2", "a-3"]
    assert [each["raters"] for each in of_batch["resolutions"]] == [3, 3]

    whole = records(exported(dataset=batch.dataset))
    assert [record["id"] for record in whole] == ["c0", "c1", "c2"]
    assert annotators(whole[0]) == ["a-1", "a-2", "a-3", "file", "a-1"]
    assert [item.get("meta") for item in whole[0]["annotations"][2:]] == [
        {"batch": "Round one"},
        None,
        {"batch": "Round two"},
    ]
    assert whole[0]["resolutions"][0] == {"scheme": "crd", "turn": 0, "question": "motive", "value": "convo"}


def test_surplus_ratings_come_only_when_asked_for_and_are_marked(batch, first, exported):
    annotate(first, "late", batch=batch, is_surplus=True)
    assert "late" not in annotators(records(exported(batch=batch))[0])
    with_surplus = records(exported(batch=batch, include_surplus=True))[0]
    assert [item.get("meta") for item in with_surplus["annotations"]] == [None, None, None, {"surplus": True}]
    with pytest.raises(Refusal, match="cannot mark surplus"):
        exported("csv", batch=batch, include_surplus=True)


def test_a_rating_from_a_handed_back_submission_is_kept_and_marked(batch, first, exported):
    annotate(first, "leaver", batch=batch, is_handed_back=True)
    marks = [item.get("meta") for item in records(exported(batch=batch))[0]["annotations"]]
    assert marks == [None, None, None, {"handed_back": True}]


@pytest.mark.parametrize("before_query", range(1, 6))
def test_a_revision_between_any_two_queries_leaves_each_rater_once_and_whole(batch, first, before_query):
    seen = 0

    def revise_meanwhile(execute, *arguments):
        nonlocal seen
        seen += 1
        if seen == before_query:
            Annotation.objects.filter(conversation=first, annotator="a-2").update(is_current=False)
            annotate(first, "a-2", [(0, "motive", "joke"), (1, "naturalness", "ai")], batch)
        return execute(*arguments)

    with connection.execute_wrapper(revise_meanwhile):
        record, _ = Contents(batch)
    assert Annotation.objects.filter(is_current=False).count() == 1
    assert sorted(annotators(record)) == ["a-1", "a-2", "a-3"]
    for item in record["annotations"]:
        assert [answer["value"] for answer in item["answers"]] in (["convo", "nat"], ["joke", "ai"])


def labelled_batch(project, size):
    batch = bare_batch(make_dataset(project, size, turns=[{"role": "user", "text": "word " * 4000}]))
    for conversation in batch.dataset.conversations.all():
        annotate(conversation, answers=[(0, "motive", "convo")], batch=batch)
    return batch


def test_no_query_is_made_for_each_conversation(project):
    counts = []
    for size in (2, 30):
        batch = labelled_batch(project, size)
        with CaptureQueriesContext(connection) as queries:
            assert len(list(Contents(batch))) == size
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.scenario("S18")
def test_a_big_export_needs_no_more_memory(project, exported, monkeypatch):
    monkeypatch.setattr("datasets.chunks.CHUNK_TURNS", 10)
    peaks = []
    for size in (30, 200):
        batch = labelled_batch(project, size)
        tracemalloc.start()
        export = exported(batch=batch)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert [record["id"] for record in records(export)] == [f"c{number}" for number in range(size)]
        assert export.annotation_count == size
    assert peaks[1] < peaks[0] * 1.5
