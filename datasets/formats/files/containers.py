"""Folders, zip and gzip, in any nesting, as a list of files that are unpacked only when needed."""

import gzip
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from datasets.formats import limits
from datasets.formats.records import UnreadableFile
from datasets.formats.storable_text import printable

_CHUNK_BYTES = 1 << 20
# Workbooks and word-processor files are zips too.
_DOCUMENT_PARTS = frozenset({"[Content_Types].xml", "xl/workbook.xml", "META-INF/manifest.xml"})
_DAMAGED = "The {} archive is damaged or cut short. Download or pack it again."
_LITTER = re.compile(r"\..*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini", re.IGNORECASE)


@dataclass
class Member:
    # From the top of what the user gave, such as "export.zip/conversations.json".
    name: str
    fetch: Callable[[], Path]
    depth: int = 0

    @cached_property
    def path(self) -> Path:
        return self.fetch()

    @cached_property
    def folder(self) -> PurePosixPath:
        return PurePosixPath(self.name).parent

    @cached_property
    def file_name(self) -> str:
        return PurePosixPath(self.name).name


class Unpacker(ExitStack):
    """Owns every temporary file of one reading, and counts them all against the limits."""

    def __init__(self, on_chunk: Callable[[], None] | None = None) -> None:
        super().__init__()
        self._on_chunk = on_chunk
        self._packed = self._unpacked = self._members = self._written = 0

    def contents(self, member: Member) -> list[Member] | None:
        """What is directly inside a folder or an archive. None for any other file."""
        if member.path.is_dir():
            return _in_order(self._folder_members(member))
        start = _first_bytes(member.path)
        if not start.startswith((b"\x1f\x8b", b"PK\x03\x04", b"PK\x05\x06")):
            return None
        if member.depth >= limits.MAX_ARCHIVE_DEPTH:
            raise UnreadableFile(
                f"Archives are nested deeper than the limit of {limits.MAX_ARCHIVE_DEPTH}. Unpack them first."
            )
        if not member.depth:
            limits.check_file_size(size := member.path.stat().st_size)
            self._packed += size
        if start.startswith(b"PK"):
            return self._zip_members(member)
        name = re.sub(r"(?i)\.(gz|gzip)$", "", member.name)
        return [Member(name, partial(self._gunzip, member.path), member.depth + 1)]

    def _folder_members(self, member: Member) -> Iterator[Member]:
        def refuse(error: OSError) -> None:
            raise UnreadableFile(f"A folder cannot be opened: {error.strerror}.")

        for folder, folders, files in os.walk(member.path, onerror=refuse):
            folders[:] = [name for name in folders if not _LITTER.fullmatch(name)]
            self._count(len(files) + len(folders))
            for path in (Path(folder, name) for name in files if not _LITTER.fullmatch(name)):
                if path.is_file():
                    name = f"{member.name.rstrip('/')}/{path.relative_to(member.path).as_posix()}"
                    yield Member(printable(name), partial(Path, path))

    def _zip_members(self, member: Member) -> list[Member] | None:
        with _archive_faults("zip"):
            archive = self.enter_context(zipfile.ZipFile(member.path))
            # Python unpacks these with no bound on memory, and a kilobyte of them can hold a gigabyte.
            if any(
                info.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA) for info in archive.infolist()
            ):
                raise NotImplementedError
        if _DOCUMENT_PARTS.intersection(archive.namelist()):
            return None
        self._count(len(archive.infolist()))
        members = []
        for info in archive.infolist():
            parts = [part for part in re.split(r"[/\\]", info.filename) if part not in ("", ".", "..")]
            if info.filename.endswith(("/", "\\")) or not parts or any(map(_LITTER.fullmatch, parts)):
                continue
            if info.flag_bits & 1:
                raise UnreadableFile(
                    "The zip archive is encrypted. Unpack it with its password and add the files inside."
                )
            name = printable("/".join([member.name, *parts]))
            members.append(Member(name, partial(self._unzip, archive, info), member.depth + 1))
        return _in_order(members)

    def _unzip(self, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Path:
        self._check_unpacked(self._unpacked + info.file_size)
        with _archive_faults("zip"), archive.open(info) as file:
            return self._store(file)

    def _gunzip(self, path: Path) -> Path:
        with _archive_faults("gzip"), gzip.open(path) as file:
            return self._store(file)

    def _store(self, packed: IO[bytes] | gzip.GzipFile) -> Path:
        # Numbered, so that no name from an archive ever reaches the file system.
        self._written += 1
        path = self._folder / str(self._written)
        with path.open("wb") as file:
            while chunk := packed.read(_CHUNK_BYTES):
                self._unpacked += len(chunk)
                self._check_unpacked(self._unpacked)
                file.write(chunk)
                if self._on_chunk:
                    self._on_chunk()
        return path

    @cached_property
    def _folder(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory(prefix="turnmark-unpacked-")))

    def _count(self, members: int) -> None:
        self._members += members
        if self._members > limits.MAX_MEMBERS:
            raise UnreadableFile(
                f"It holds more than the limit of {limits.MAX_MEMBERS:,} files. Add the chat logs alone."
            )

    def _check_unpacked(self, size: int) -> None:
        limits.check_unpacked(size, self._packed, "If you trust it, unpack it and add the files inside.")


@contextmanager
def _archive_faults(kind: str) -> Iterator[None]:
    try:
        yield
    except NotImplementedError:
        raise UnreadableFile(
            "The zip archive is packed in a way that cannot be read, such as Deflate64, bzip2 or LZMA. "
            "Unpack it and add the files inside."
        ) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError):
        raise UnreadableFile(_DAMAGED.format(kind)) from None
    except OSError as error:
        # Bad gzip data has no error number, and a bad offset in a zip is an invalid argument.
        if error.errno in (None, 22):
            raise UnreadableFile(_DAMAGED.format(kind)) from None
        raise UnreadableFile(f"The archive could not be unpacked: {error.strerror}.") from None


def _first_bytes(path: Path) -> bytes:
    """Empty for what cannot be opened, which Source explains."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.read(4)
    except OSError:
        pass
    return b""


def _in_order(members: Iterable[Member]) -> list[Member]:
    """By name, with part-2 before part-10."""
    return sorted(members, key=lambda member: re.sub(r"\d+", lambda n: n[0].zfill(20), member.name))
