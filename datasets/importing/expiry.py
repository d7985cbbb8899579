"""Deletes unmasked files that nobody came back for, and those that a crash left behind."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from datasets.importing.drafts import PREVIEW, discard_draft
from datasets.importing.job import IMPORT, release_file
from datasets.lifecycle import lock_dataset
from datasets.models import ImportDraft, Upload
from datasets.storage import UPLOADS, folder_of
from datasets.stores import store
from datasets.stores.leftovers import clear_arrivals
from jobs.models import Job, JobState

KEPT_FOR = timedelta(days=1)
# A file is written before its row is, so a fresh one without a row is no leftover.
SETTLED_AFTER = timedelta(hours=1)


def expire_files() -> None:
    limit = timezone.now() - KEPT_FOR
    for draft in ImportDraft.objects.filter(created_at__lt=limit):
        discard_draft(draft)
    stopped = Upload.objects.exclude(file="").filter(job__finished_at__lt=limit)
    for upload in stopped.select_related("dataset"):
        with transaction.atomic():
            lock_dataset(upload.dataset)
            # The lead may have tried again a moment ago.
            if stopped.filter(pk=upload.pk).exists():
                release_file(upload)
    # A large archive can be read for longer than it takes to settle.
    if Job.objects.filter(kind__in=(IMPORT.name, PREVIEW.name), state=JobState.RUNNING).exists():
        clear_arrivals()
    else:
        clear_arrivals(SETTLED_AFTER)
    _delete_leftovers()


def _delete_leftovers() -> None:
    # Drafts first: a folder passes from a draft to its uploads, never back.
    wanted = set(ImportDraft.objects.values_list("folder", flat=True))
    for name in Upload.objects.exclude(file="").values_list("file", flat=True):
        wanted |= {name, folder_of(name)}
    for name, changed in store.last_changes(UPLOADS).items():
        if name not in wanted and changed < timezone.now() - SETTLED_AFTER:
            store.delete_folder(name)
            store.delete(name)
