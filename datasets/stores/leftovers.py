"""Unmasked files that a killed process left on this machine."""

import shutil
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from datasets.stores import arrivals_folder
from datasets.stores.disk import last_changes_in

LONGEST_READING = timedelta(days=1)


def clear_arrivals(older_than: timedelta = LONGEST_READING) -> None:
    for path, changed in last_changes_in(arrivals_folder(make=False)).items():
        if changed < timezone.now() - older_than:
            with suppress(FileNotFoundError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
