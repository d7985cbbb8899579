"""Uploaded files, which are unmasked. Those sent together share a folder, which goes as a whole."""

import secrets
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from django.core.files import File
from django.utils.translation import gettext as _

from common.refusal import Refusal
from datasets.formats import UnreadableFile, limits
from datasets.formats.storable_text import printable
from datasets.stores import StorageUnavailable, arrivals_folder, store
from datasets.stores.deletion import delete_now

UPLOADS = "uploads"


@dataclass(frozen=True)
class StoredFile:
    """Inside `storing` or `local_path` it is also a path. A file in a bucket is fetched when first used."""

    stored_name: str
    name: str
    size: int = 0
    fetch: Callable[[], Path] | None = field(default=None, compare=False)

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def path(self) -> Path:
        if self.fetch is None:
            raise RuntimeError("A stored file has a path only inside `storing` or `local_path`.")
        return self.fetch()

    @property
    def is_packed(self) -> bool:
        with self.path.open("rb") as file:
            return file.read(4).startswith((b"PK\x03\x04", b"\x1f\x8b", b"PAR1"))


@contextmanager
def local_path(files: Sequence[StoredFile]) -> Iterator[list[StoredFile]]:
    """The same files, with paths on this machine that last until the block ends."""
    with ExitStack() as copies:
        yield [_with_path(file, copies) for file in files]


def _with_path(file: StoredFile, copies: ExitStack, source: File | None = None) -> StoredFile:
    return replace(file, fetch=cache(lambda: copies.enter_context(store.on_disk(file.stored_name, source))))


def folder_of(stored_name: str) -> str:
    return str(PurePosixPath(stored_name).parent)


def all_sent_with(stored_name: str) -> str:
    """The name to delete them by. Never the folder of all uploads, where a file may lie by itself."""
    folder = folder_of(stored_name)
    return f"{folder}/" if folder.startswith(f"{UPLOADS}/") else stored_name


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
        with ExitStack() as copies:
            yield [
                _with_path(_store(file, f"{folder}/{number}"), copies, file)
                for number, file in enumerate(files)
            ]
    except BaseException:
        delete_now(f"{folder}/")
        raise


def _store(file: File, stored_name: str) -> StoredFile:
    name, size = _shown_name(file), file.size
    try:
        return StoredFile(store.save(stored_name, file), name, size)
    except StorageUnavailable:
        # After a restart, MinIO finds the parts of an unfinished upload by its whole name only.
        delete_now(stored_name)
        raise
    except OSError as error:
        message = _("%(name)s could not be stored on the server: %(cause)s.")
        raise Refusal(message % {"name": name, "cause": error.strerror}) from None


def _shown_name(file: File) -> str:
    return printable(PurePath(file.name or "").name)[-255:] or "file"
