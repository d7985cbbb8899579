"""Shares SQLite's one write lock. Those who wait for it only poll, so a writer that never pauses keeps it."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from django.db import connection, transaction

T = TypeVar("T")

STEP_SECONDS = 0.04
# SQLite's longest sleep between two tries for the lock is 0.1 s.
_FULL_PAUSE_SECONDS = 0.11
_LONGEST_PAUSE_SECONDS = 0.5
# With nobody else writing, one full pause after this long lets in whoever has come.
_LONGEST_HOLD_SECONDS = 1.0
_COMPANY_SECONDS = 10.0


class _Writer(threading.local):
    def __init__(self) -> None:
        self.data_version: int | None = None
        self.has_company_until = 0.0
        self.ended_at = self.last_held = self.held_since_pause = 0.0


_writer = _Writer()


def forget_other_writers() -> None:
    """As a job starts: the request that queued it is no reason to go slowly."""
    _Writer.__init__(_writer)


def others_are_writing() -> bool:
    """As this thread's `short_write`s have seen it. Never on Postgres, where writers do not queue."""
    return time.monotonic() < _writer.has_company_until


@contextmanager
def short_write() -> Iterator[None]:
    """One transaction of many. While others write, it first pauses for as long as the last one took."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        with transaction.atomic():
            yield
        return
    _pause()
    began = time.monotonic()
    try:
        with transaction.atomic():
            began = time.monotonic()
            _look_for_others()
            yield
    finally:
        _writer.ended_at = time.monotonic()
        _writer.last_held = _writer.ended_at - began
        _writer.held_since_pause += _writer.last_held


def in_steps(things: Sequence[T], *, first: int = 20, most: int = 500) -> Iterator[Sequence[T]]:
    """Slices, each sized by the last one's pace so that the loop's body takes about `STEP_SECONDS`."""
    start, size = 0, first
    while start < len(things):
        began = time.monotonic()
        yield things[start : start + size]
        # Only the time under the lock counts, where that is known.
        took = _writer.last_held if _writer.ended_at > began else time.monotonic() - began
        start += size
        # Not below `first`: a step's fixed cost may be all the time there is.
        size = max(first, min(most, 2 * size, int(size * STEP_SECONDS / max(took, 1e-6))))


def _pause() -> None:
    if others_are_writing():
        wanted = min(_writer.last_held, _LONGEST_PAUSE_SECONDS)
    else:
        wanted = _FULL_PAUSE_SECONDS if _writer.held_since_pause >= _LONGEST_HOLD_SECONDS else 0.0
    free_for = time.monotonic() - _writer.ended_at
    if wanted > free_for:
        time.sleep(wanted - free_for)
    if max(wanted, free_for) >= _FULL_PAUSE_SECONDS:
        _writer.held_since_pause = 0.0


def _look_for_others() -> None:
    """The version changes when another connection commits."""
    version = connection.connection.execute("PRAGMA data_version").fetchone()[0]
    if _writer.data_version not in (None, version):
        _writer.has_company_until = time.monotonic() + _COMPANY_SECONDS
    _writer.data_version = version
