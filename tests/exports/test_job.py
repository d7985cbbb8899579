import errno
from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import RestrictedError
from django.utils import timezone

from annotation.exports.services import start_export
from annotation.exports.storage import delete_exports, stored_name
from annotation.models import Export
from annotation.workflows.batch_deletion import delete_batch
from common.refusal import Refusal
from datasets.formats import WRITERS
from jobs.models import Job
from jobs.queue import cancel_job
from jobs.runner import run_job
from tests.factories.datasets import make_dataset
from tests.factories.exports import records
from tests.factories.labelling import bare_batch


@pytest.fixture
def queued(batch):
    return start_export(batch=batch, format="jsonl", actor=None, enqueue=False)


def test_an_export_needs_one_subject_and_a_known_format(batch):
    for arguments in ({}, {"batch": batch, "dataset": batch.dataset}, {"batch": batch, "format": "doc"}):
        with pytest.raises(Refusal):
            start_export(**{"format": "jsonl", "actor": None} | arguments)
    assert not Job.objects.exists()


def test_the_job_reports_progress(queued, monkeypatch):
    monkeypatch.setattr("jobs.runner.REPORT_SECONDS", 0)
    seen = []
    run_job(queued.job_id, watcher=lambda progress, stage: seen.append(progress))
    assert seen == sorted(seen)
    assert seen[0] == 0 < seen[-2] < seen[-1] == 1


def test_a_full_disk_fails_the_job_and_leaves_no_file(queued, stored_files, monkeypatch, api_as, reader):
    def write(records, file, options):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space")

    monkeypatch.setitem(WRITERS, "jsonl", replace(WRITERS["jsonl"], write=write))
    run_job(queued.job_id)
    response = api_as(reader).get(f"/api/v1/exports/{queued.pk}/file/")
    assert response.status_code == 409
    assert "disk is full" in response.json()["detail"]
    assert stored_files() == []


@pytest.mark.parametrize(
    "interruption",
    [
        lambda export: cancel_job(export.job),
        lambda export: delete_exports(Export.objects.all()),
        lambda export: Export.objects.all().delete(),
        lambda export: Job.objects.update(attempt=2),
    ],
    ids=["cancelled", "deleted", "row gone", "superseded"],
)
def test_a_job_stopped_at_the_last_moment_publishes_nothing(queued, stored_files, interruption, monkeypatch):
    save = default_storage.save

    def save_and_interrupt(*arguments):
        name = save(*arguments)
        interruption(queued)
        return name

    monkeypatch.setattr(default_storage, "save", save_and_interrupt)
    run_job(queued.job_id)
    assert Job.objects.get().state != "done"
    assert not Export.objects.exclude(file="").exists()
    assert stored_files() == []


def test_a_job_whose_worker_died_starts_afresh(queued, stored_files):
    default_storage.save(stored_name(queued.job_id, 1), ContentFile(b"half"))
    Job.objects.update(state="running", attempt=1, heartbeat_at=timezone.now() - timedelta(hours=1))
    run_job(queued.job_id)
    assert len(records(Export.objects.get())) == 2
    assert len(stored_files()) == 1


def test_files_go_with_their_batch_dataset_or_project(
    project, exported, stored_files, django_capture_on_commit_callbacks
):
    dataset, other = make_dataset(project), make_dataset(project)
    batch = bare_batch(dataset)
    exported(batch=batch), exported(dataset=dataset), exported(dataset=other)
    for left, delete in (
        (2, lambda: delete_batch(batch, actor=None)),
        (1, dataset.delete),
        (0, project.delete),
    ):
        with django_capture_on_commit_callbacks(execute=True):
            delete()
        assert len(stored_files()) == Export.objects.count() == left


def test_a_refused_deletion_keeps_the_file(batch, exported, stored_files, django_capture_on_commit_callbacks):
    exported(batch=batch)
    with (
        django_capture_on_commit_callbacks(execute=True),
        pytest.raises(RestrictedError),
        transaction.atomic(),
    ):
        batch.dataset.delete()
    assert len(stored_files()) == 1
