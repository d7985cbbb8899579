"""Reading a file's next chunk while the database commits the last one.

Unmasked, 100,000 turns take Python and Postgres 1.6 s of processor time, of which this overlaps 0.3 s.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Generic, Self, TypeVar

T = TypeVar("T")
_POLL_SECONDS = 0.1


class _Stopped(BaseException):
    """Not an Exception, so that no reader takes it for a fault in the file."""


class Ahead(Generic[T]):
    """The reader runs in a thread, so it must make no query. It tells its progress to `note`."""

    def __init__(self, on_progress: Callable[[float], None]) -> None:
        self._on_progress, self._done, self._is_over = on_progress, 0.0, False
        self._pool, self._context = ThreadPoolExecutor(1, "reader"), copy_context()
        self._chunks: Iterator[list[T]] = iter(())
        self._coming: Future[list[T]] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._is_over = True
        self._pool.shutdown()

    def note(self, done: float) -> None:
        if self._is_over:
            raise _Stopped
        self._done = done

    def through(self, chunks: Iterator[list[T]]) -> Iterator[list[T]]:
        self._chunks = chunks
        while True:
            coming = self.start_next()
            while wait([coming], _POLL_SECONDS).not_done:
                self._on_progress(self._done)
            self._coming = None
            self._on_progress(self._done)
            if not (chunk := coming.result()):
                return
            yield chunk

    def start_next(self) -> Future[list[T]]:
        """Call it just before a long wait. Any earlier, and the two threads would only take turns."""
        if self._coming is None:
            self._coming = self._pool.submit(self._context.run, lambda: next(self._chunks, []))
        return self._coming
