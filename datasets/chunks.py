"""How much is held or written at a time. A long write on SQLite would block every autosave."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from jobs.write_lock import others_are_writing

T = TypeVar("T")

CHUNK_CONVERSATIONS = 500
CHUNK_TURNS = 4000
CHUNK_BYTES = 16 << 20
# Chunks are this many times smaller while others wait for the write lock.
_SMALLER_IN_COMPANY = 5


def in_chunks(
    conversations: Iterable[T],
    *,
    turns: Callable[[T], int],
    size: Callable[[T], int] = lambda conversation: 0,
    most_turns: int | None = None,
) -> Iterator[list[T]]:
    chunk: list[T] = []
    total = held = 0
    for conversation in conversations:
        chunk.append(conversation)
        total += turns(conversation)
        held += size(conversation)
        fullness = max(
            len(chunk) / CHUNK_CONVERSATIONS, total / (most_turns or CHUNK_TURNS), held / CHUNK_BYTES
        )
        if fullness * (_SMALLER_IN_COMPANY if others_are_writing() else 1) >= 1:
            yield chunk
            chunk, total, held = [], 0, 0
    if chunk:
        yield chunk
