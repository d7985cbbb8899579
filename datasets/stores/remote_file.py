"""An object in a bucket, as a file that can seek. It holds one chunk in memory."""

import io
from collections.abc import Callable, Generator
from typing import Any

from datasets.stores import StorageUnavailable

Chunks = Generator[bytes, None, None]


class RemoteFile(io.RawIOBase):
    """`read_from` gives the bytes from a position on. Nothing is asked for until the first read."""

    def __init__(self, read_from: Callable[[int], Chunks], size: int) -> None:
        self._read_from, self._size = read_from, size
        self._position = 0
        self._chunks: Chunks | None = None
        self._unread = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if position < 0:
            raise OSError("A file has no position before its start.")
        if position != self._position:
            self._hang_up()
            self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        unread = self._unread or self._next_chunk()
        count = min(len(buffer), len(unread))
        buffer[:count], self._unread = unread[:count], unread[count:]
        self._position += count
        return count

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _next_chunk(self) -> bytes:
        if self._chunks is not None:
            try:
                return next(self._chunks)
            except (StorageUnavailable, StopIteration):
                pass  # A bucket hangs up on a reader that pauses, as a slow download does.
        self._chunks = self._read_from(self._position)
        if not (chunk := next(self._chunks, b"")):
            raise OSError("The stored file ends before its size.")
        return chunk

    def _hang_up(self) -> None:
        if self._chunks is not None:
            self._chunks.close()
        self._chunks, self._unread = None, b""
