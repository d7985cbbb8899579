"""An import is stopped at each of its queries in turn."""

from datetime import timedelta
from itertools import count

import pytest
from django.db import connection
from django.utils import timezone

from annotation.models.answers import Annotation, Label
from datasets import formats
from datasets.importing import create_dataset, summarise
from datasets.importing import mask as importing_mask
from datasets.models import Conversation, Original, Turn
from jobs.models import Job
from jobs.queue import cancel_job
from tests.factories.datasets import (
    chat,
    finish,
    import_bytes,
    jsonl,
    labelled,
    queue,
    records,
    report,
    stored_files,
)

FILE = jsonl(chat("mail a@example.com", id="c1"), "{broken", labelled("odd", id="c1"), chat("Hi"))


class Killed(BaseException):
    """Like the end of the process, nothing catches it."""


def killed_at(number, upload):
    """Whether the job was still going at its query of this number."""
    queries = count()

    def die(execute, sql, *rest):
        if "SAVEPOINT" not in sql and next(queries) == number:
            raise Killed
        return execute(sql, *rest)

    try:
        with connection.execute_wrapper(die):
            finish(upload)
    except Killed:
        Job.objects.update(heartbeat_at=timezone.now() - timedelta(hours=1))
        return True
    return False


def outcome(upload):
    rows = (
        Label.objects.filter(annotation__conversation__upload=upload),
        Original.objects.filter(conversation__upload=upload),
        upload.conversations,
    )
    return records(upload.dataset), report(upload), summarise(upload), [kind.count() for kind in rows]


def new_dataset(project):
    return create_dataset(project=project, name="Chats", masking="patterns", actor=None)


def assert_nothing_is_left():
    assert [model.objects.count() for model in (Conversation, Turn, Original, Annotation)] == [0] * 4
    assert stored_files() == []


@pytest.mark.scenario("S15")
def test_a_job_that_dies_at_any_query_gives_the_same_result_when_run_again(project, small_chunks):
    expected = outcome(import_bytes(new_dataset(project), FILE))
    for number in count():
        upload = queue(new_dataset(project), FILE)
        if not killed_at(number, upload):
            break
        is_done = Job.objects.get(pk=upload.job_id).state == "done"
        assert len(records(upload.dataset)) == (3 if is_done else 0)
        assert not Turn.objects.filter(text__contains="@").exists()
        assert outcome(finish(upload)) == expected, number
        assert stored_files() == []
    assert number > 40


def on_third_conversation(monkeypatch, act):
    real, calls = importing_mask.in_parallel, count(1)

    def mask(*arguments, **options):
        if next(calls) == 2:
            assert Turn.objects.exists()
            act()
        return real(*arguments, **options)

    monkeypatch.setattr(importing_mask, "in_parallel", mask)


def test_cancelling_half_way_leaves_nothing_and_the_file_can_be_sent_again(
    dataset, small_chunks, monkeypatch
):
    upload = queue(dataset, FILE)
    on_third_conversation(monkeypatch, lambda: cancel_job(upload.job))
    assert finish(upload).job.state == "cancelled"
    assert_nothing_is_left()
    assert import_bytes(dataset, FILE).conversation_count == 3


def test_cancelling_before_the_start_deletes_the_file(dataset):
    upload = queue(dataset, FILE)
    cancel_job(upload.job)
    assert summarise(finish(upload)) == "The import was cancelled. Nothing was added."
    assert_nothing_is_left()


def test_a_fault_half_way_leaves_only_the_report(dataset, small_chunks, monkeypatch):
    on_third_conversation(monkeypatch, lambda: 1 / 0)
    upload = import_bytes(dataset, FILE)
    assert upload.job.state == "failed"
    assert (2, "skipped") in report(upload)
    assert_nothing_is_left()


@pytest.mark.parametrize("number", range(1, 6))
def test_a_clean_up_that_dies_never_leads_to_half_an_import(dataset, small_chunks, monkeypatch, number):
    upload, queries = queue(dataset, FILE), count()

    def die(execute, sql, *rest):
        if sql.startswith("DELETE") and next(queries) == number:
            raise Killed
        return execute(sql, *rest)

    def fail():
        connection.execute_wrappers.append(die)
        raise ValueError

    on_third_conversation(monkeypatch, fail)
    with pytest.raises(Killed):
        finish(upload)
    connection.execute_wrappers.remove(die)
    Job.objects.update(heartbeat_at=timezone.now() - timedelta(hours=1))
    assert "Add it again" in finish(upload).job.error
    assert_nothing_is_left()


def test_a_file_that_turns_unreadable_keeps_the_notes_made_before(dataset, monkeypatch):
    real = formats.read

    def read(*args, **options):
        yield from real(*args, **options)
        raise formats.UnreadableFile("chats.jsonl: The file ends too soon.")

    monkeypatch.setattr(formats, "read", read)
    upload = import_bytes(dataset, FILE)
    assert (upload.job.error, report(upload)) == ("chats.jsonl: The file ends too soon.", [(2, "skipped")])
    assert_nothing_is_left()
