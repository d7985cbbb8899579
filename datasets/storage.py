"""Unmasked files on the server's disk. Those sent together share a folder, which goes as a whole."""

import re
import secrets
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.utils.translation import gettext as _

from accounts.refusal import Refusal
from datasets.formats import UnreadableFile, limits

UPLOADS = "uploads"


@dataclass(frozen=True)
class StoredFile:
    stored_name: str
    name: str
    size: int

    @property
    def path(self) -> Path:
        return path_of(self.stored_name)

    @property
    def is_packed(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(4).startswith((b"PK\x03\x04", b"\x1f\x8b", b"PAR1"))


def path_of(stored_name: str) -> Path:
    return Path(settings.MEDIA_ROOT) / stored_name


def folder_of(stored_name: str) -> str:
    return str(PurePosixPath(stored_name).parent)


def arrivals_folder() -> Path:
    """Where files lie while they come in, or are unpacked."""
    folder = path_of("arriving")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


class _Unpacking:
    """While any thread reads an upload, Python's temporary folder is inside the data folder.

    Readers know nothing of the server, and what they unpack must not outlive a crash in /tmp.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._readers = 0
        self._usual: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._readers:
                self._usual, tempfile.tempdir = tempfile.tempdir, str(arrivals_folder())
            self._readers += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._readers -= 1
            if not self._readers:
                tempfile.tempdir = self._usual


unpacking_in_data_folder = _Unpacking()


@contextmanager
def storing(files: Sequence[File]) -> Iterator[list[StoredFile]]:
    """Stores copies, and deletes them again if the block fails.

    Enter it outside any transaction: copying a large file must not hold SQLite's write lock.
    """
    for file in files:
        try:
            limits.check_file_size(file.size)
        except UnreadableFile as error:
            raise Refusal(f"{_shown_name(file)}: {error}") from None
    folder = f"{UPLOADS}/{secrets.token_hex(16)}"
    try:
        yield [_store(file, f"{folder}/{number}") for number, file in enumerate(files)]
    except BaseException:
        delete_folder(folder)
        raise


def delete_folder(folder: str) -> None:
    # Never the folder of all uploads, which is the parent of a file stored by itself.
    if folder.startswith(f"{UPLOADS}/"):
        shutil.rmtree(path_of(folder), ignore_errors=True)


def _store(file: File, stored_name: str) -> StoredFile:
    name, size = _shown_name(file), file.size
    try:
        return StoredFile(default_storage.save(stored_name, file), name, size)
    except OSError as error:
        message = _("%(name)s could not be stored on the server: %(cause)s.")
        raise Refusal(message % {"name": name, "cause": error.strerror}) from None


def _shown_name(file: File) -> str:
    name = re.sub("[\0-\x1f\ud800-\udfff]", "\ufffd", PurePath(file.name or "").name)
    return name[-255:] or "file"
