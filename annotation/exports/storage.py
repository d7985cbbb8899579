"""Where an export's file lies, and how it goes when its row does."""

from typing import Any

from django.db import models
from django.db.models import QuerySet

from datasets.stores.deleting import delete_now, delete_on_commit
from jobs.models import UNFINISHED, Job
from jobs.queue import cancel_job


def stored_name(job_id: int, attempt: int) -> str:
    """Each attempt has its own name, so a run that was thought dead overwrites nothing."""
    return f"exports/{job_id}-{attempt}"


def delete_attempts(job_id: int, last_attempt: int) -> None:
    for attempt in range(1, last_attempt + 1):
        delete_now(stored_name(job_id, attempt))


def release_files(exports: QuerySet[Any]) -> None:
    """Stops the exports' jobs, and deletes their files if the caller's transaction commits."""
    # Jobs first. One that is publishing holds its row until the export names its file; the others stop.
    for job in Job.objects.filter(pk__in=exports.values("job"), state__in=UNFINISHED):
        cancel_job(job)
    delete_on_commit(exports.exclude(file="").values_list("file", flat=True))


def cascade_with_files(collector: Any, field: Any, exports: Any, using: str) -> None:
    """An `on_delete`. With a plain cascade, the text of a deleted dataset would stay in the storage."""
    release_files(exports)
    models.CASCADE(collector, field, exports, using)
