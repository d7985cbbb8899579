"""The file: a zip of tables and stored files, and a manifest with the checksum of each."""

import hashlib
import json
import os
import tempfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from typing import IO, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from pydantic import AwareDatetime, BaseModel

from common.refusal import Refusal
from datasets.formats import limits

FORMAT = 1
MANIFEST = "manifest.json"
# The manifest and a row are each held in memory whole. Past these sizes, they must pack like ordinary text.
MANIFEST_FLOOR_BYTES = 4 << 20
ROW_FLOOR_BYTES = 48 << 20
_TEXT_RATIO = 10
_ADVICE = "If you trust it, unzip it and zip its contents again without compression (zip -0 -r)."
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


class BackupTable(BaseModel):
    columns: list[str]
    rows: int
    sha256: str


class Manifest(BaseModel):
    format: int = FORMAT
    turnmark: str
    created_at: AwareDatetime
    migrations: list[tuple[str, str]] = []
    tables: dict[str, BackupTable] = {}
    last_ids: dict[str, int] = {}
    files: dict[str, str] = {}  # The SHA-256 of each, by its stored name.
    missing_files: list[str] = []

    def summary(self) -> str:
        return f"rows {sum(table.rows for table in self.tables.values()):,}, files {len(self.files):,}"


def table_entry(table: str) -> str:
    return f"tables/{table}.jsonl"


def file_entry(stored_name: str) -> str:
    return f"files/{stored_name}"


def sha256_of(file: IO[bytes]) -> str:
    return hashlib.file_digest(cast(BufferedIOBase, file), "sha256").hexdigest()


def refuse_outside(stored_name: str) -> None:
    if {"", ".", ".."} & set(stored_name.split("/")) or {"\\", "\0"} & set(stored_name):
        raise Refusal(f"The backup names a file outside the data folder: {stored_name!r}.")


@contextmanager
def new_archive(path: Path) -> Iterator[ZipFile]:
    """Readable by its owner alone. It takes its name only once it is whole and on the disk."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".turnmark-backup-", suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                yield archive
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def add_entry(archive: ZipFile, name: str, chunks: Iterable[bytes]) -> str:
    """Returns its SHA-256."""
    digest = hashlib.sha256()
    with archive.open(name, "w", force_zip64=True) as entry:
        for chunk in chunks:
            digest.update(chunk)
            entry.write(chunk)
    return digest.hexdigest()


@contextmanager
def checked_archive(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Reads the whole file once, and refuses it unless every sum is right."""
    try:
        archive = ZipFile(path)
    except (FileNotFoundError, PermissionError):
        raise
    except _DAMAGE:
        raise Refusal(f"{path} is not a Turnmark backup, or it was cut short.") from None
    with archive:
        _refuse_huge(archive, path)
        manifest = _read_manifest(archive, path)
        for name in manifest.files:
            refuse_outside(name)
        sums = {table_entry(name): table.sha256 for name, table in manifest.tables.items()}
        sums |= {file_entry(name): sha256 for name, sha256 in manifest.files.items()}
        for name, sha256 in sums.items():
            if not _is_whole(archive, name, sha256):
                raise Refusal(f"{path} is damaged: {name} does not match its checksum.")
        yield archive, manifest


def _refuse_huge(archive: ZipFile, path: Path) -> None:
    """Python unpacks no more of an entry than the size that it states."""
    entries = archive.infolist()
    # Python unpacks bzip2 and LZMA with no bound on memory.
    if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
        raise Refusal(f"{path} is packed in a way that Turnmark's backups are not. {_ADVICE}")
    if sum(entry.file_size for entry in entries) > limits.most_unpacked(path.stat().st_size):
        raise Refusal(
            f"{path} unpacks to more than the limit of {limits.MAX_RATIO} times its size. {_ADVICE}"
        )
    for entry in entries:
        if entry.filename == MANIFEST and entry.file_size > _most_held(
            archive, MANIFEST, MANIFEST_FLOOR_BYTES
        ):
            raise Refusal(f"{path} has a manifest that unpacks too far for its size. {_ADVICE}")


def _most_held(archive: ZipFile, name: str, floor: int) -> int:
    # An entry can claim any packed size.
    packed = min(archive.getinfo(name).compress_size, os.path.getsize(archive.filename or ""))
    return max(floor, _TEXT_RATIO * packed)


def table_lines(archive: ZipFile, table: str) -> Generator[bytes, None, None]:
    most = _most_held(archive, table_entry(table), ROW_FLOOR_BYTES)
    with BufferedReader(archive.open(table_entry(table)), 2**20) as entry:  # type: ignore[type-var]
        for line in iter(partial(entry.readline, most + 1), b""):
            if len(line) > most:
                raise Refusal(
                    f"The backup's table {table} has a row that unpacks to more than the limit of "
                    f"{limits.in_words(most)}. {_ADVICE}"
                )
            yield line


def _read_manifest(archive: ZipFile, path: Path) -> Manifest:
    try:
        with archive.open(MANIFEST) as entry:
            # With no size, Python would unpack all that there is before it cut that to the stated size.
            data = json.loads(entry.read(archive.getinfo(MANIFEST).file_size))
        if data["format"] > FORMAT:
            raise Refusal(f"{path} was made by a later Turnmark, {data['turnmark']}. Upgrade to restore it.")
        return Manifest.model_validate(data)
    except (*_DAMAGE, TypeError):
        raise Refusal(f"{path} is not a Turnmark backup, or its manifest is damaged.") from None


def _is_whole(archive: ZipFile, name: str, sha256: str) -> bool:
    try:
        with archive.open(name) as entry:
            return sha256_of(entry) == sha256
    except _DAMAGE:
        return False
