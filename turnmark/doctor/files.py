"""Checks of where stored files lie."""

import secrets
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.core.files.base import ContentFile
from django.utils import timezone

from datasets.models import OwedDeletion
from datasets.stores import store
from turnmark.backups import schema
from turnmark.backups.files import stored_names
from turnmark.doctor.findings import Finding

# Many tries of the periodic task.
OVERDUE_AFTER = timedelta(minutes=5)
# Each costs a request to the bucket.
FILES_TRIED = 50


def bucket() -> Iterator[Finding]:
    if not settings.BUCKET:
        return
    title = f"The bucket {settings.BUCKET['bucket_name']}"
    if fault := store.fault():
        yield Finding("fault", f"It {fault}.", "Check the TURNMARK_S3_ variables. Turnmark makes no bucket.")
        return
    name, content = f"checks/{secrets.token_hex(8)}", secrets.token_bytes(64)
    store.save(name, ContentFile(content))
    try:
        with store.open(name) as file:
            file.seek(32)
            honours_ranges = file.read() == content[32:]
    finally:
        store.delete(name)
    if not honours_ranges:
        yield Finding(
            "fault", f"{title} does not serve a part of a file.", "Use a server that honours Range."
        )
    elif store.exists(name):
        yield Finding("fault", f"{title} keeps what is deleted.", "Use one with no object lock or retention.")
    else:
        yield Finding("ok", f"{title} stores, serves and deletes a file. Its privacy was not tried.")


def stored_files() -> Iterator[Finding]:
    names = sorted(stored_names(schema.models_after(schema.applied_migrations())))
    tried = names[:: len(names) // FILES_TRIED + 1]
    if missing := [name for name in tried if not store.exists(name)]:
        fix = "Check TURNMARK_DATA and the TURNMARK_S3_ variables. Only a backup and a restore move files."
        words = f"{len(missing)} of {len(tried)} tried are missing, starting with {missing[0]}."
        yield Finding("warning", words, fix)
    else:
        yield Finding("ok", f"None is missing, of {len(tried)} tried.")


def deletions() -> Iterator[Finding]:
    overdue = OwedDeletion.objects.filter(created_at__lt=timezone.now() - OVERDUE_AFTER).order_by("pk")
    if oldest := overdue.first():
        words = f"{overdue.count():,} not made for over five minutes, starting with {oldest.name}."
        yield Finding("fault", words, "Let Turnmark delete in its storage, and run `beat` and `worker`.")
    else:
        yield Finding("ok", "No stored file is overdue for deletion.")
