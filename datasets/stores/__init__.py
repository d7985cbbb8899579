"""Where stored files lie: on the server's disk, or in a bucket that several machines share."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import cast

from django.conf import settings
from django.core.files import File
from django.core.files.storage import Storage, default_storage

from common.refusal import Refusal


class StorageUnavailable(Refusal):
    """The bucket did not do what was asked. The message names no host, bucket or key."""

    http_status = 503


class Store(Storage, ABC):
    """What Turnmark asks of a storage beyond Django's own methods. Saving replaces a file of that name."""

    @abstractmethod
    def on_disk(self, name: str, source: File | None = None) -> AbstractContextManager[Path]:
        """A path to read it at, which is absent if the file is. `source` is what it was just saved from."""

    @abstractmethod
    def delete_folder(self, folder: str) -> None: ...

    @abstractmethod
    def last_changes(self, folder: str) -> dict[str, datetime]:
        """The files and folders directly in it, each with the time when it was last written to."""

    @abstractmethod
    def fault(self) -> str:
        """Why files cannot be stored now, in words for anybody, or nothing. It is quick."""


store = cast(Store, default_storage)


def arrivals_folder(*, make: bool = True) -> Path:
    """This machine's own: where unmasked files lie while they come in, or are being read."""
    folder = Path(settings.MEDIA_ROOT, "arriving")
    if make:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
