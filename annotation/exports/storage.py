"""Naming, opening and deleting exports' stored files."""


# The released first migration names this path, and is never edited.

from contextlib import suppress

from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.models import User

# Old migrations name `cascade_with_files` through this module.
from annotation.models.export_files import (
    cascade_with_files,  # noqa: F401
    release_files,
)
from annotation.models.exports import Export
from common.refusal import Refusal
from datasets.stores import store
from datasets.stores.deletion import delete_now


def stored_name(job_id: int, attempt: int) -> str:
    """Each attempt has its own name, so a run that was thought dead overwrites nothing."""
    return f"exports/{job_id}-{attempt}"


def delete_attempts(job_id: int, last_attempt: int) -> None:
    for attempt in range(1, last_attempt + 1):
        delete_now(stored_name(job_id, attempt))


class FileGone(Refusal):
    """The export or release was finished, but its file is no longer there."""

    http_status = 410


def open_whole(stored_name: str, size: int) -> File | None:
    """None if it is missing or was cut short by a crash, and so must not pass for a whole one."""
    with suppress(FileNotFoundError):
        if store.size(stored_name) == size:
            return store.open(stored_name)
    return None


@transaction.atomic
def delete_export(export: Export, *, actor: User | None) -> None:
    audit.record("export.deleted", project=export.project, actor=actor, target=export, export=export.pk)
    delete_exports(Export.objects.filter(pk=export.pk))


@transaction.atomic
def delete_exports(exports: QuerySet[Export]) -> None:
    """Use this and not `delete()`. Deleting a batch, dataset or project needs no call."""
    # Fixed now, since the queryset may filter on the state of jobs that are about to stop.
    doomed = Export.objects.filter(pk__in=list(exports.values_list("pk", flat=True)))
    release_files(doomed)
    doomed.delete()
