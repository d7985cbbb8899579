"""What jobs and requests do when the database or the disk fails them."""

import errno
import sqlite3
from contextlib import closing, contextmanager

import psycopg
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.db import OperationalError, connection
from django.test import Client
from psycopg import errors
from psycopg_pool import ConnectionPool, PoolTimeout

from datasets.models import Dataset
from datasets.stores import arrivals_folder
from jobs.models import Job
from jobs.outages import is_database_away, is_disk_full
from jobs.queue import sweep
from jobs.runner import MAX_ATTEMPTS, run_job, run_to_end
from tests.stack import free_port, wait_until
from turnmark.server import database


def wrapped(cause, error=None):
    error = error or OperationalError()
    error.__cause__ = cause
    return error


def lost_database():
    return wrapped(psycopg.OperationalError("no route to db.internal"))


def sqlite_error(path, *statements):
    with closing(sqlite3.connect(path, timeout=0)) as link, pytest.raises(sqlite3.Error) as caught:
        link.executescript(";".join(statements))
    return wrapped(caught.value)


def test_faults_of_the_machine_are_told_from_turnmarks_own(tmp_path):
    with closing(sqlite3.connect(tmp_path / "held")) as holder:
        holder.execute("BEGIN IMMEDIATE")
        locked = sqlite_error(tmp_path / "held", "BEGIN IMMEDIATE")
    away = [
        *(lost_database(), psycopg.OperationalError(), wrapped(PoolTimeout()), locked),
        *(wrapped(errors.AdminShutdown()), wrapped(errors.DeadlockDetected())),
    ]
    full = [
        *(OSError(number, "") for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)),
        wrapped(OSError(errno.ENOSPC, ""), ValueError()),
        wrapped(errors.DiskFull()),
        sqlite_error(tmp_path / "small", "PRAGMA max_page_count=1", "CREATE TABLE t (a)"),
    ]
    others = [
        *(ValueError(), OSError(errno.EACCES, ""), sqlite_error(":memory:", "SELECT * FROM nothing_here")),
        *(wrapped(errors.ProgramLimitExceeded()), wrapped(psycopg.DataError())),
    ]
    assert list(filter(is_database_away, away + full + others)) == away
    assert list(filter(is_disk_full, away + full + others)) == full


def test_a_job_that_loses_the_database_keeps_its_work_and_runs_again(make_job, cleaned, rings):
    def work(run):
        if run.job.attempt == 1:
            raise lost_database()

    job = make_job(work)
    run_job(job.pk)
    sweep()
    assert rings == [(job.pk, "bulk")]
    assert (run_to_end(job).state, job.attempt, cleaned) == ("done", 2, [])


def test_a_job_that_always_loses_the_database_fails_in_the_end(make_job):
    def work(run):
        raise lost_database()

    job = make_job(work)
    for _ in range(MAX_ATTEMPTS + 1):
        run_job(job.pk)
    assert "database may keep stopping" in Job.objects.get(state="failed").error


@pytest.mark.parametrize(("error", "is_removed"), [(ValueError, True), (lost_database, False)])
def test_a_file_stays_if_the_commit_that_published_it_may_have_been_made(make_job, error, is_removed):
    removed = []

    def work(run):
        with run.last_step(otherwise=lambda: removed.append(True)):
            raise error()

    run_job(make_job(work).pk)
    assert bool(removed) == is_removed


@contextmanager
def database_away():
    def fail(*_):
        raise lost_database()

    with connection.execute_wrapper(fail):
        yield


def test_pages_and_rest_say_when_to_come_back_while_the_database_is_away(lead, api_as):
    page, api = Client(), api_as(lead)
    page.force_login(lead)
    page.raise_request_exception = api.raise_request_exception = False
    with database_away():
        responses = [page.get("/"), api.get("/api/v1/projects/")]
    for response in responses:
        assert (response.status_code, response["Retry-After"]) == (503, "5")
        assert "cannot reach its database" in response.text
        assert "db.internal" not in response.text
    assert responses[1]["Content-Type"] == "application/problem+json"


def test_an_upload_to_a_full_disk_is_told_so_and_leaves_nothing(lead, project, api_as, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(TemporaryFileUploadHandler, "receive_data_chunk", no_room)
    api = api_as(lead)
    api.raise_request_exception = False
    fields = {"project": project.pk, "name": "Chats", "file": SimpleUploadedFile("chats.jsonl", b"{}")}
    response = api.post("/api/v1/datasets/", fields, format="multipart")
    assert response.status_code == 507
    assert "Free some space" in response.json()["detail"]
    assert not Dataset.objects.exists()
    assert not list(arrivals_folder().iterdir())


@pytest.mark.parametrize(("most", "is_pooled"), [(8, False), (4, True)])
def test_only_threads_that_must_share_connections_wait_on_a_pool(monkeypatch, most, is_pooled):
    postgres = {"OPTIONS": {}}
    monkeypatch.setattr(database, "_postgres", lambda: postgres)
    database.limit_connections(most, threads=8)
    assert ("pool" in postgres["OPTIONS"], "CONN_MAX_AGE" in postgres) == (is_pooled, not is_pooled)


def test_a_pool_tries_afresh_in_place_of_pausing_ever_longer():
    options = database.pool_options(2)
    options["reconnect_timeout"] /= 100
    with ConnectionPool(f"host=127.0.0.1 port={free_port()}", open=True, **options) as pool:
        # With pauses that double, the twelfth attempt would be half an hour away.
        wait_until(lambda: pool.get_stats().get("connections_errors", 0) >= 12, "it has tried again", 60)
