"""Downloads that resume, and that take their final name only once their SHA-256 is right."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import httpx

from turnmark.client.connection import Connection
from turnmark.client.errors import ChecksumMismatch, TurnmarkError, UnsafePath
from turnmark.client.shapes import ListedFile

# Gets the bytes that are there, and the bytes in all.
OnProgress = Callable[[int, int], None]

_SHA256 = re.compile(r"[0-9a-f]{64}")
# Windows reads a colon as a drive, and a backslash as a separator.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f\\:]")


def download(
    connection: Connection, path: str, target: Path, *, size: int, sha256: str, on_progress: OnProgress | None
) -> bool:
    """False where the target was already right. What an interruption leaves, the next call goes on from."""
    if not _SHA256.fullmatch(sha256):
        raise TurnmarkError(f"The server gave no SHA-256 for {target.name}.")
    if target.is_dir():
        raise TurnmarkError(f"{target} is a folder, so a file cannot take its name.")
    if _size(target) == size and target.is_file() and _digest(target) == sha256:
        return False
    target.parent.mkdir(parents=True, exist_ok=True)
    # Named by its sum, so that pieces of two files are never joined.
    part = target.with_name(f".{target.name[:50]}.{sha256[:16]}.part")
    if part.is_symlink():
        part.unlink()
    # A piece from an earlier run may itself be what is damaged.
    for _ in range(2 if _size(part) else 1):
        _fill(connection, path, part, size, sha256, on_progress)
        if (found := _digest(part)) == sha256:
            part.replace(target)
            return True
        part.unlink()
    raise ChecksumMismatch(f"{target}: its SHA-256 is {found}, but should be {sha256}. It was not kept.")


def _fill(
    connection: Connection, path: str, part: Path, size: int, sha256: str, on_progress: OnProgress | None
) -> None:
    failures, furthest = 0, _size(part)
    with part.open("ab") as file:
        while (start := file.tell()) < size:
            # Compressed on the way, a file would have other offsets.
            headers = {"Accept-Encoding": "identity"}
            if start:
                headers |= {"Range": f"bytes={start}-", "If-Range": f'"{sha256}"'}
            response = connection.send("GET", path, headers=headers, stream=True)
            cause: object = "the file was cut short."
            try:
                if response.status_code != 206:
                    file.truncate(file.seek(0))
                elif not response.headers.get("Content-Range", "").startswith(f"bytes {start}-"):
                    raise TurnmarkError("The server sent another part of the file than was asked for.")
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    if file.tell() > size:
                        return
                    if on_progress:
                        on_progress(file.tell(), size)
            except httpx.RequestError as error:
                cause = error
            finally:
                response.close()
            if file.tell() < size:
                # A bad line that still gets somewhere is worth staying with.
                failures = 1 if file.tell() > furthest else failures + 1
                furthest = max(furthest, file.tell())
                if failures > connection.retries:
                    raise connection.unreachable(cause)
                connection.back_off(failures - 1)
        file.flush()
        os.fsync(file.fileno())


def places_in(folder: Path, files: Sequence[ListedFile]) -> list[Path]:
    """Where each file goes. All are checked before any is fetched."""
    root, seen = folder.resolve(), set()
    for path in (file["path"] for file in files):
        is_plain = not _UNSAFE.search(path) and all(part.strip(". ") for part in path.split("/"))
        # A link that is already in the folder can lead out of it too.
        if not is_plain or not (root / path).resolve().is_relative_to(root):
            raise UnsafePath(
                f"The release names {path!r}, which is not inside {folder}. Nothing was fetched."
            )
        if path.casefold() in seen:
            raise UnsafePath(f"The release names {path!r} twice. Nothing was fetched.")
        seen.add(path.casefold())
    return [folder / file["path"] for file in files]


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
