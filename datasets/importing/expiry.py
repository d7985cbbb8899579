"""Deletes unmasked files that nobody came back for, and those that a crash left behind."""

import shutil
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from datasets.importing.drafts import discard_draft
from datasets.importing.job import IMPORT, release_file
from datasets.lifecycle import lock_dataset
from datasets.models import Draft, Upload
from datasets.storage import UPLOADS, arrivals_folder, folder_of, path_of
from jobs.models import Job, JobState

KEPT_FOR = timedelta(days=1)
# A file is written before its row is, so a fresh one without a row is no leftover.
SETTLED_AFTER = timedelta(hours=1)


def expire_files() -> None:
    limit = timezone.now() - KEPT_FOR
    for draft in Draft.objects.filter(created_at__lt=limit):
        discard_draft(draft)
    stopped = Upload.objects.exclude(file="").filter(job__finished_at__lt=limit)
    for upload in stopped.select_related("dataset"):
        with transaction.atomic():
            lock_dataset(upload.dataset)
            # The lead may have tried again a moment ago.
            if stopped.filter(pk=upload.pk).exists():
                release_file(upload)
    _delete_leftovers()


def _delete_leftovers() -> None:
    # Drafts first: a folder passes from a draft to its uploads, never back.
    wanted = set(Draft.objects.values_list("folder", flat=True))
    for name in Upload.objects.exclude(file="").values_list("file", flat=True):
        wanted |= {name, folder_of(name)}
    paths = {path_of(name) for name in wanted}
    # A large archive can be read for longer than it takes to settle.
    is_reading = Job.objects.filter(kind=IMPORT.name, state=JobState.RUNNING).exists()
    for path in [*path_of(UPLOADS).glob("*"), *arrivals_folder().glob("*")]:
        wait = KEPT_FOR if is_reading and path.parent.name != UPLOADS else SETTLED_AFTER
        with suppress(FileNotFoundError):
            if path not in paths and _has_settled(path, wait):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def _has_settled(path: Path, wait: timedelta) -> bool:
    changed = max(each.stat().st_mtime for each in (path, *path.glob("*")))
    return changed < (timezone.now() - wait).timestamp()
