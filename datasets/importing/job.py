"""The import job. It can die at any line: reading then starts afresh, and masking goes on where it was."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from django.db import transaction
from django.db.models import Count, Sum
from django.utils.translation import gettext as _

from accounts import audit
from accounts.access import STAFF
from datasets.importing.masking import mask_upload
from datasets.importing.reading import read_upload
from datasets.lifecycle import conversation_chunks
from datasets.models import Conversation, Upload
from jobs.kinds import JobKind
from jobs.models import Job
from jobs.runner import Run

# The part of the progress bar that reading fills.
_READING = 0.3


def _import(run: Run) -> None:
    upload = Upload.objects.select_related("dataset__project").get(job=run.job)
    if not upload.is_read:
        _discard_conversations(upload, run.step)
        with run.step():
            upload.notes.all().delete()
        read_upload(upload, run, lambda done: run.report(done * _READING, _("Reading")))
    _delete_file(upload)
    stage = _("Storing") if upload.dataset.masking == "off" else _("Masking")
    mask_upload(upload, run, lambda done: run.report(_READING + done * (1 - _READING), stage))
    with run.last_step():
        _publish(upload, run.job)


def _publish(upload: Upload, job: Job) -> None:
    totals = upload.conversations.aggregate(
        conversation_count=Count("pk"),
        turn_count=Sum("turn_count", default=0),
        mask_count=Sum("mask_count", default=0),
    )
    upload.conversations.update(is_ready=True)
    Upload.objects.filter(pk=upload.pk).update(**totals)
    dataset = upload.dataset
    audit.record(
        "dataset.file_imported",
        project=dataset.project,
        actor=job.created_by,
        target=dataset,
        upload=upload.pk,
        conversations=totals["conversation_count"],
    )


def _clean_up(job: Job) -> None:
    """Keeps the upload's row and its report, which say what went wrong."""
    if upload := Upload.objects.filter(job=job).first():
        # If the clean-up dies half way, the next run must not publish the half that is left.
        Upload.objects.filter(pk=upload.pk).update(is_read=False, masked_through=0, duplicate_count=0)
        _delete_file(upload)
        _discard_conversations(upload, transaction.atomic)


def _discard_conversations(upload: Upload, step: Callable[[], AbstractContextManager[Any]]) -> None:
    for chunk in conversation_chunks(upload.conversations.all()):
        with step():
            Conversation.objects.filter(pk__in=chunk).only("pk").delete()


def _delete_file(upload: Upload) -> None:
    upload.file.delete(save=False)
    Upload.objects.filter(pk=upload.pk).update(file="")


IMPORT = JobKind("import", _import, queue="bulk", clean_up=_clean_up, watchers=STAFF)
