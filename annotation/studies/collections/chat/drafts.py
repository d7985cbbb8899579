"""The text so far of every reply that this process is reading, written in one statement."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

from django.db import DatabaseError, connection
from django.utils import timezone

logger = logging.getLogger(__name__)

WRITE_SECONDS = 0.5
HEARTBEAT_SECONDS = 5
# It passes over an exchange that has ended, or whose participant has asked again, finished or withdrawn.
_WRITE = """
    WITH draft (exchange, try, words) AS (VALUES {rows})
    UPDATE annotation_exchange SET reply = words, touched_at = %s FROM draft
    WHERE id = exchange AND attempt = try AND state = 'streaming' RETURNING id, attempt
"""
# SQLite's writers would otherwise wait for each other by sleeping, and hold up the web's.
_one_writer = threading.Lock()


@contextmanager
def borrowed_connection() -> Iterator[None]:
    try:
        with _one_writer if connection.vendor == "sqlite" else nullcontext():
            yield
    finally:
        if getattr(connection, "pool", None):
            connection.close()


@dataclass(eq=False)
class PartialReply:
    exchange_id: int
    attempt: int
    pieces: list[str] = field(default_factory=list)
    is_unwanted: bool = False
    written: int = 0
    written_at: float = field(default_factory=time.monotonic)

    def clear(self) -> None:
        """Leaves one piece more than it had, since that is how the writer sees a change."""
        self.pieces = [""] * (len(self.pieces) + 1)


class Writer:
    """It has no thread of its own: whichever reply finds that a write is due makes it for all."""

    def __init__(self) -> None:
        self._drafts: set[PartialReply] = set()
        self._writing = threading.Lock()
        self._due_at = 0.0

    @contextmanager
    def keeping(self, draft: PartialReply) -> Iterator[None]:
        self._drafts.add(draft)
        try:
            yield
        finally:
            self._drafts.remove(draft)
            draft.is_unwanted = True

    def write_if_due(self) -> None:
        now = time.monotonic()
        if now < self._due_at or not self._writing.acquire(blocking=False):
            return
        try:
            self._due_at = now + WRITE_SECONDS
            if due := [
                draft
                for draft in self._drafts.copy()
                if len(draft.pieces) > draft.written or now - draft.written_at > HEARTBEAT_SECONDS
            ]:
                _write(due, now)
        except DatabaseError as error:
            # The next write holds the same text and more.
            logger.warning("Replies under way could not be written (%s).", type(error).__name__)
        finally:
            self._writing.release()


def _write(drafts: list[PartialReply], now: float) -> None:
    counts = {draft: len(draft.pieces) for draft in drafts}
    values = [value for each in drafts for value in (each.exchange_id, each.attempt, "".join(each.pieces))]
    with borrowed_connection(), connection.cursor() as cursor:
        touched_at = connection.ops.adapt_datetimefield_value(timezone.now())
        cursor.execute(_WRITE.format(rows=", ".join(["(%s, %s, %s)"] * len(drafts))), [*values, touched_at])
        wanted = set(cursor.fetchall())
    for draft, count in counts.items():
        draft.written, draft.written_at = count, now
        if (draft.exchange_id, draft.attempt) not in wanted:
            draft.is_unwanted = True
