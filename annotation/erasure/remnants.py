"""Clears deleted text out of SQLite's files. Postgres reuses the space at its next vacuum."""

from pathlib import Path

from django.conf import settings
from django.db import connection, transaction

# A checkpoint holds up writers while it waits for readers, so it soon gives up and is tried again.
_PATIENCE_MS = 2000


def clear_remnants_on_commit() -> None:
    if connection.vendor == "sqlite":
        transaction.on_commit(_clear, robust=True)


def clear_owed_remnants() -> None:
    """A chore, for when a long read stood in the way."""
    if connection.vendor == "sqlite" and _reminder().exists():
        _clear()


def _reminder() -> Path:
    return Path(settings.DATA_DIR) / "checkpoint-owed"


def _clear() -> None:
    """`secure_delete` has zeroed the freed pages, but the write-ahead log still has their earlier copies."""
    _reminder().touch()
    if connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        usual = cursor.execute("PRAGMA busy_timeout").fetchone()[0]
        cursor.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")
        try:
            was_busy = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
    if not was_busy:
        _reminder().unlink(missing_ok=True)
