from typing import Any

from django.db import models
from django.db.models import QuerySet

from datasets.stores.deletion import delete_on_commit
from jobs.models import UNFINISHED, Job
from jobs.queue import cancel_job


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
