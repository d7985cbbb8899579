"""A folder as a zip whose bytes depend on nothing but its files and their order."""

import hashlib
import io
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import IO, Any, BinaryIO, Self, cast

_BUFFER = 1 << 18


@dataclass(frozen=True)
class Member:
    path: str
    size: int
    sha256: str


class Folder:
    """Use it in a `with`, and write one file at a time. After an error the zip is left unreadable.

    Builds of zlib differ in their output, so only with `compress` off do all machines give the same bytes.
    """

    def __init__(self, file: BinaryIO, *, compress: bool = True) -> None:
        self._outlet = Outlet(file)
        method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        self._zip = zipfile.ZipFile(cast(BinaryIO, self._outlet), "w", method)
        self.members: list[Member] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        # With its directory, half a folder would pass for a whole one.
        self._outlet.is_cut = error is not None
        self._zip.close()

    @contextmanager
    def open(
        self, path: str, *, compress: bool = True, size: int | None = None, edition: str = ""
    ) -> Iterator[BinaryIO]:
        """Without its `size`, a file gets Zip64 headers, which Excel does not accept in a workbook.

        `edition` is any text that differs between versions of the file, and decides its date.
        """
        info = zipfile.ZipInfo(path, date_time=_date_of(edition).timetuple()[:6])
        info.create_system, info.external_attr = 3, 0o100644 << 16
        info.compress_type = self._zip.compression if compress else zipfile.ZIP_STORED
        # The fastest level. Python 3.13 gave this attribute a public name, and kept the old one.
        info._compresslevel = 1  # type: ignore[attr-defined]
        info.file_size = size or 0
        with self._zip.open(info, "w", force_zip64=size is None) as entry:
            outlet = Outlet(entry, hashlib.sha256())
            with io.BufferedWriter(outlet, _BUFFER) as file:
                yield cast(BinaryIO, file)
        self.members.append(Member(path, outlet.size, outlet.digest.hexdigest()))

    def add(self, path: str, data: bytes | str) -> None:
        data = data.encode() if isinstance(data, str) else data
        with self.open(path, size=len(data)) as file:
            file.write(data)

    def copy(self, path: str, source: IO[bytes], *, compress: bool = True) -> None:
        """Adds the whole of a file that can seek."""
        source.seek(0)
        checksum = 0
        while block := source.read(_BUFFER):
            checksum = zlib.crc32(block, checksum)
        size = source.tell()
        source.seek(0)
        with self.open(path, compress=compress, size=size, edition=str(checksum)) as file:
            shutil.copyfileobj(source, file, _BUFFER)


def _date_of(edition: str) -> datetime:
    """Some time in 1980. Loaders take a file with a known path and date for the one that they cached."""
    # A zip counts time in steps of two seconds.
    return datetime(1980, 1, 1) + timedelta(seconds=zlib.crc32(edition.encode()) % (365 * 43_200) * 2)


class Outlet(io.RawIOBase):
    """It cannot seek, so a zip comes out the same in a file as in a pipe. It leaves its target open."""

    def __init__(self, target: IO[bytes], digest: Any = None) -> None:
        self._target = target
        self.digest = digest
        self.size = 0
        self.is_cut = False

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.size

    def write(self, data: Any) -> int:
        if not self.is_cut:
            self._target.write(data)
        if self.digest:
            self.digest.update(data)
        self.size += len(data)
        return len(data)
