"""The file: a zip of tables and stored files, and a manifest with the checksum of each."""

import hashlib
import json
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from pydantic import AwareDatetime, BaseModel

from accounts.refusal import Refusal

FORMAT = 1
MANIFEST = "manifest.json"
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, LZMAError, OSError)


class Table(BaseModel):
    columns: list[str]
    rows: int
    sha256: str


class Manifest(BaseModel):
    format: int = FORMAT
    turnmark: str
    created_at: AwareDatetime
    migrations: list[tuple[str, str]] = []
    tables: dict[str, Table] = {}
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
    digest = hashlib.sha256()
    while chunk := file.read(2**20):
        digest.update(chunk)
    return digest.hexdigest()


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
        manifest = _read_manifest(archive, path)
        for name in manifest.files:
            refuse_outside(name)
        sums = {table_entry(name): table.sha256 for name, table in manifest.tables.items()}
        sums |= {file_entry(name): sha256 for name, sha256 in manifest.files.items()}
        for name, sha256 in sums.items():
            if not _is_whole(archive, name, sha256):
                raise Refusal(f"{path} is damaged: {name} does not match its checksum.")
        yield archive, manifest


def _read_manifest(archive: ZipFile, path: Path) -> Manifest:
    try:
        data = json.loads(archive.read(MANIFEST))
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
