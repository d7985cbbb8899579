"""Clears deleted text out of SQLite's files. Postgres reuses the space at its next vacuum."""

import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import OperationalError, connection, transaction

from annotation.models.reports import StoredReport
from datasets.models import Dataset

# A checkpoint holds up writers while it waits for readers, so it soon gives up and is tried again.
_PATIENCE_MS = 100
_TRIES = 5
# VACUUM holds up writers too, so a larger file waits until nobody has written for a while.
# Even then, it is called off if somebody comes.
_SMALL_FILE_BYTES = 8 << 20
_IDLE_SECONDS = 15 * 60
_INSTRUCTIONS_A_LOOK = 1000


def vacuum_on_commit() -> None:
    if connection.vendor == "sqlite":
        transaction.on_commit(_clear, robust=True)


def vacuum_after_dataset(dataset: Dataset) -> None:
    """As it is deleted. Another dataset's report may compare groups that are named after its metadata."""
    StoredReport.objects.filter(dataset__project=dataset.project_id).delete()
    vacuum_on_commit()


def vacuum_if_due() -> None:
    """A periodic task, for when a long read or other people's work stood in the way.

    With nothing owed, it empties the log if that makes no one wait. That reaches all other deleted text,
    such as a discarded preview's or a cancelled import's.
    """
    if connection.vendor != "sqlite":
        return
    is_empty = _checkpoint() if _reminder("checkpoint").exists() else _empty_log(patience_ms=0)
    if is_empty and _reminder("vacuum").exists():
        _vacuum_if_harmless()


def call_off_vacuum(environ: Mapping[str, Any] | None = None, **_signal: Any) -> None:
    """As a request begins. A health check or a scrape of the metrics writes nothing, and does not count."""
    may_write = environ and (
        environ.get("REQUEST_METHOD") not in ("GET", "HEAD") or environ.get("HTTP_COOKIE")
    )
    if may_write and connection.vendor == "sqlite":
        with suppress(OSError):
            _vacuum_sign().unlink()


def _vacuum_sign() -> Path:
    return Path(settings.DATA_DIR) / "vacuum-running"


def _reminder(work: str) -> Path:
    return Path(settings.DATA_DIR) / f"{work}-owed"


def _clear() -> None:
    _reminder("vacuum").touch()
    if _checkpoint():
        _vacuum_if_harmless()


def _checkpoint() -> bool:
    _reminder("checkpoint").touch()
    for _ in range(0 if connection.in_atomic_block else _TRIES):
        if _empty_log(_PATIENCE_MS):
            _reminder("checkpoint").unlink(missing_ok=True)
            return True
        time.sleep(2 * _PATIENCE_MS / 1000)
    return False


def _vacuum_if_harmless() -> None:
    """A row that SQLite once moved can have left a copy in a page's unused space, which nothing zeroes.

    The log must be empty, or the file's size and time say nothing.
    """
    path = Path(connection.settings_dict["NAME"])
    file = path.stat()
    if file.st_size > _SMALL_FILE_BYTES and time.time() - file.st_mtime < _IDLE_SECONDS:
        return
    # It writes the whole database twice: to a temporary file and to the log.
    if shutil.disk_usage(path).free < 3 * file.st_size:
        return
    # First, so that an erasure which follows keeps its own reminder.
    _reminder("vacuum").unlink(missing_ok=True)
    is_done = False
    try:
        is_done = _vacuum(gives_way=file.st_size > _SMALL_FILE_BYTES)
    finally:
        if not is_done:
            _reminder("vacuum").touch()
    _checkpoint()


def _vacuum(*, gives_way: bool) -> bool:
    """False if it was called off. SQLite allows that until it has begun to copy the new file back."""
    sign = _vacuum_sign()
    if gives_way:
        sign.touch()
        connection.connection.set_progress_handler(lambda: not sign.exists(), _INSTRUCTIONS_A_LOOK)
    try:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
    except OperationalError as error:
        if getattr(error.__cause__, "sqlite_errorname", "") != "SQLITE_INTERRUPT":
            raise
        return False
    finally:
        connection.connection.set_progress_handler(None, 0)
        sign.unlink(missing_ok=True)
    return True


def _empty_log(patience_ms: int) -> bool:
    """`secure_delete` has zeroed the freed pages, but the write-ahead log still has their earlier copies."""
    if connection.in_atomic_block:
        return False
    with connection.cursor() as cursor:
        # This does the copying while writers go on.
        cursor.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        usual = cursor.execute("PRAGMA busy_timeout").fetchone()[0]
        cursor.execute(f"PRAGMA busy_timeout = {patience_ms}")
        try:
            was_busy = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
    return not was_busy
