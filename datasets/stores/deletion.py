"""Deleting stored files for certain. What cannot be deleted now is noted, and a periodic task tries again.

A name that ends in a slash is a folder's. No name may be used again once it is given here.
"""

import logging
from collections.abc import Iterable
from functools import partial

from django.db import transaction

from datasets.models import OwedDeletion
from datasets.stores import StorageUnavailable, store

logger = logging.getLogger(__name__)


def delete_on_commit(names: Iterable[str]) -> None:
    """The note commits with the caller's change, so not even a crash just afterwards leaves the file."""
    if owed := OwedDeletion.objects.bulk_create(OwedDeletion(name=name) for name in names):
        transaction.on_commit(partial(_settle, owed), robust=True)


def delete_now(name: str) -> None:
    if not _try_to_delete(name):
        OwedDeletion.objects.create(name=name)


def make_owed_deletions() -> None:
    """A periodic task. In random order, so that a file that cannot be deleted does not shield the rest."""
    _settle(OwedDeletion.objects.order_by("?")[:200])


def _settle(owed: Iterable[OwedDeletion]) -> None:
    for deletion in owed:
        # In an outage, each further try would wait for its own time-out.
        if not _try_to_delete(deletion.name):
            return
        OwedDeletion.objects.filter(pk=deletion.pk).delete()


def _try_to_delete(name: str) -> bool:
    try:
        if name.endswith("/"):
            store.delete_folder(name.removesuffix("/"))
        else:
            store.delete(name)
    except (StorageUnavailable, OSError) as error:
        logger.warning("%s could not be deleted, and will be tried again (%s).", name, type(error).__name__)
        return False
    return True
