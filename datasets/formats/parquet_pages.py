"""The sizes of a Parquet column's pages. Arrow unpacks a page whole, and does not tell its size first.

Each page starts with a PageHeader in Thrift's compact protocol. Damage raises ValueError.
"""

import os
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

_DICTIONARY_PAGE = 2
# The fields of PageHeader whose own first field is a count of values.
_PARTS = (5, 7, 8)
_MAX_DEPTH = 8


class Page(NamedTuple):
    size: int
    value_count: int
    is_dictionary: bool


def pages(file: IO[bytes], chunk: Any) -> Iterator[Page]:
    """`chunk` is Arrow's ColumnChunkMetaData."""
    at = chunk.data_page_offset
    if chunk.has_dictionary_page and 0 < chunk.dictionary_page_offset < at:
        at = chunk.dictionary_page_offset
    end, left = at + chunk.total_compressed_size, chunk.num_values
    while at < end and left > 0:
        file.seek(at)
        match header := _struct(file, 0):
            # The kind of page, its size, and its packed size.
            case {1: int(), 2: int(size), 3: int(packed)} if size >= 0 and packed >= 0:
                at = file.tell() + packed
            case _:
                raise ValueError("A page has no size")
        counts = (part.get(1) for part in map(header.get, _PARTS) if isinstance(part, dict))
        count = next((count for count in counts if isinstance(count, int) and count > 0), 0)
        yield (page := Page(size, count, header[1] == _DICTIONARY_PAGE))
        left -= 0 if page.is_dictionary else count


def _struct(file: IO[bytes], depth: int) -> dict[int, Any]:
    """The whole numbers and structs, by the number of their field."""
    fields: dict[int, Any] = {}
    number = 0
    while start := _byte(file):
        number = number + (start >> 4) if start >> 4 else _signed(file)
        match start & 15:
            case 1 | 2:  # True and false
                pass
            case 4 | 5 | 6:
                fields[number] = _signed(file)
            case 8:  # Bytes
                file.seek(_unsigned(file), os.SEEK_CUR)
            case 12 if depth < _MAX_DEPTH:
                fields[number] = _struct(file, depth + 1)
            case _:
                raise ValueError("No page header has such a field")
    return fields


def _signed(file: IO[bytes]) -> int:
    value = _unsigned(file)
    return (value >> 1) ^ -(value & 1)


def _unsigned(file: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 70, 7):
        value |= ((byte := _byte(file)) & 127) << shift
        if byte < 128:
            return value
    raise ValueError("A number has no end")


def _byte(file: IO[bytes]) -> int:
    if not (byte := file.read(1)):
        raise ValueError("A page header is cut short")
    return byte[0]
