"""The Range header of RFC 9110, for one range of bytes."""

import re
from typing import IO

_ONE_RANGE = re.compile(r"bytes=[ \t]*([0-9]{0,100})-([0-9]{0,100})", re.IGNORECASE)


def parse_range(header: str, size: int) -> range | None:
    """The bytes asked for, which are none if they lie past the end. None means the whole file."""
    match = _ONE_RANGE.fullmatch(header.strip())
    # A server may ignore several ranges, other units and nonsense.
    if match is None or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(size - int(last), 0), size) if size else None
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)


class FileSlice:
    """Reads one stretch of a file. It hides the descriptor, or a web server might send the rest too."""

    def __init__(self, file: IO[bytes], span: range) -> None:
        file.seek(span.start)
        self._file = file
        self._left = len(span)

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(self._left if size < 0 else min(size, self._left))
        self._left -= len(data)
        return data

    def close(self) -> None:
        self._file.close()
