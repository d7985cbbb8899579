import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from annotation.exports import contents
from annotation.exports.contents import Contents
from annotation.exports.services import start_export
from annotation.labelling.batches.progress import progress_of
from annotation.labelling.batches.slots import fill_slots, positions_of
from annotation.models import Annotation, Batch, Resolution
from annotation.quality.consensus.resolutions import resolve_batch
from datasets.formats import jsonl
from jobs.runner import run_job
from tests.factories.exports import content, records
from tests.factories.labelling import annotate

JOKE = [(0, "motive", "joke"), (1, "naturalness", "ai")]


def adjudicate(batch, conversation):
    place = {"conversation": conversation, "turn": 0, "question": "motive"}
    Resolution.objects.create(batch=batch, scheme="crd", value='"joke"', method="adjudicated", **place)


@pytest.mark.django_db(transaction=True)
@pytest.mark.scenario("S18")
def test_s18_workers_go_on_while_a_job_writes_one_moment(batch, exported, lead, api_as, monkeypatch):
    Batch.objects.update(state="open")
    last = batch.dataset.conversations.get(name="c1")
    before = content(exported(batch=batch))

    def work():
        ratings = Annotation.objects.filter(conversation=last)
        ratings.filter(annotator="a-1").update(is_current=False)
        annotate(last, "a-1", JOKE, batch)
        annotate(last, "a-4", JOKE, batch)
        ratings.filter(annotator="a-2").update(is_excluded=True)
        adjudicate(batch, last)
        resolve_batch(batch)
        connection.close()

    ratings_of = contents.ratings_of

    def after_others_have_written(ids, *rest):
        if last.pk not in ids:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(work).result()
        return ratings_of(ids, *rest)

    export, client = start_export(batch=batch, format="jsonl", actor=None, enqueue=False), api_as(lead)
    url = f"/api/v1/exports/{export.pk}/file/"
    assert client.get(url).status_code == 409
    with monkeypatch.context() as patch:
        patch.setattr("datasets.chunks.CHUNK_CONVERSATIONS", 1)
        patch.setattr(contents, "ratings_of", after_others_have_written)
        run_job(export.job_id)
    start = client.get(url, headers={"Range": "bytes=0-99"})
    assert start["Content-Range"] == f"bytes 0-99/{len(before)}"
    head = b"".join(start.streaming_content)
    rest = client.get(url, headers={"Range": "bytes=100-", "If-Range": start["ETag"]})
    assert head + b"".join(rest.streaming_content) == before
    after = records(exported(batch=batch))[1]
    assert [each["annotator"] for each in after["annotations"]] == ["a-3", "a-1", "a-4"]
    assert after["resolutions"][0]["method"] == "adjudicated"


@pytest.mark.scenario("S19")
def test_s19_no_option_multiplies_rows(batch, exported):
    fill_slots(batch, positions_of(batch))
    batch.slots.update(is_filled=True)
    for options in ({}, {"labels": "raw"}, {"splits": (50, 0, 50)}):
        export = exported(batch=batch, **options)
        assert [len(record["annotations"]) for record in records(export)] == [3, 3]
        assert export.annotation_count == progress_of(batch).filled == 6
        rows = list(csv.DictReader(io.StringIO(content(exported("csv", batch=batch, **options)).decode())))
        assert (len(rows), len({(row["conversation"], row["annotator"]) for row in rows})) == (12, 6)


def test_contents_can_be_read_again_and_in_step_whatever_happens_later(batch):
    with Contents(batch).take() as held:
        first = list(held)
        Annotation.objects.all().delete()
        assert list(zip(held, held, strict=True)) == [(record, record) for record in first]
        assert (held.conversation_count, held.answer_count, held.resolution_count) == (2, 12, 4)
        told = held.write_options(licence="CC0-1.0")
    assert (told.title, told.licence, [each["key"] for each in told.schemes]) == (
        "Round one",
        "CC0-1.0",
        ["crd"],
    )


def test_the_bytes_are_the_jsonl_writers_whether_or_not_the_consensus_is_stored(batch, exported):
    Batch.objects.update(state="open")
    first = batch.dataset.conversations.get(name="c0")
    annotate(first, "a-4", JOKE, batch)
    annotate(first, "someone", [(None, "odd", [{"z": 1.0, "a": {"y": "\u2028", "b": None}}])])
    Resolution.objects.create(conversation=first, question="odd", value='{"z":1,"a":2}', extra='{"k":1}')
    adjudicate(batch, first)
    for subject in ({"dataset": batch.dataset}, {"batch": batch}):
        batch.resolutions.exclude(method="adjudicated").delete()
        counted = exported(**subject)
        resolve_batch(batch)
        assert content(exported(**subject)) == content(counted)
        rewritten = io.BytesIO()
        jsonl.write(records(counted), rewritten)
        assert rewritten.getvalue() == content(counted)


def test_free_text_that_arrives_just_before_the_snapshot_is_masked(batch, exported, monkeypatch):
    def mask(annotations, on_progress=None):
        if on_progress:
            last = batch.dataset.conversations.get(name="c1")
            annotate(last, "a-9", [(None, "note", "Private")], batch, awaits_masking=True)
        else:
            annotations.get().labels.update(value='"Masked"')

    monkeypatch.setattr(contents, "mask_annotations", mask)
    export = exported(batch=batch)
    assert records(export)[1]["annotations"][3]["answers"][0]["value"] == "Masked"
    assert b"Private" not in content(export)
