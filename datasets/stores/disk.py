"""Stored files in the data folder."""

import os
import shutil
import tempfile
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage

from datasets.stores import Store


class DiskStore(FileSystemStorage, Store):
    def __init__(self) -> None:
        # Or Django would choose another name, and leave a half-written file that nothing ever deletes.
        super().__init__(allow_overwrite=True)

    def on_disk(self, name: str, source: File | None = None) -> AbstractContextManager[Path]:
        return nullcontext(Path(self.path(name)))

    def delete_folder(self, folder: str) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            shutil.rmtree(self.path(folder))

    def last_changes(self, folder: str) -> dict[str, datetime]:
        changes = last_changes_in(Path(self.path(folder)))
        return {f"{folder}/{path.name}": changed for path, changed in changes.items()}

    def fault(self) -> str:
        # The files' own folder may be another disk, but is only made with the first file.
        folder = self.location if os.path.lexists(self.location) else settings.DATA_DIR
        try:
            with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
                file.write(bytes(4096))
        except OSError as error:
            return f"cannot be written: {error.strerror}"
        return ""


def last_changes_in(folder: Path) -> dict[Path, datetime]:
    changes = {}
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):
            latest = max(each.stat().st_mtime for each in (path, *path.glob("*")))
            changes[path] = datetime.fromtimestamp(latest, UTC)
    return changes
