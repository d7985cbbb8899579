"""How much one import may hold. Each limit is far above real exports. See docs/reference/formats.md."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from datasets.formats.records import BadRecord, ConversationRecord, UnreadableFile

T = TypeVar("T")

GB = 1 << 30

MAX_FILE_BYTES = 20 * GB
MAX_UNPACKED_BYTES = 20 * GB
# Chat logs pack about tenfold, and deflate cannot pass 1,032. Small files may pack as well as they like.
MAX_RATIO = 500
RATIO_FLOOR_BYTES = 64 << 20
MAX_MEMBERS = 200_000
MAX_ARCHIVE_DEPTH = 4
MAX_RECORD_LENGTH = 200_000_000
# A Parquet row is copied several times on its way, and a few kilobytes of file can hold one.
MAX_PARQUET_ROW_BYTES = 16_000_000
# For the pages that are unpacked side by side. DuckDB writes pages of 100 MB, and some tools one a column.
PAGES_FLOOR_BYTES = 128_000_000
MAX_PAGES_RATIO = 20
MAX_TURN_LENGTH = 5_000_000
MAX_SAMPLE_LENGTH = 32_000_000


def in_words(size: int) -> str:
    return f"{size / GB:.3g} GB" if size >= GB else f"{size:,} bytes"


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UnreadableFile(
            f"The file is larger than the limit of {in_words(MAX_FILE_BYTES)}. Split it and add the parts."
        )


def most_unpacked(packed: int) -> int:
    return max(RATIO_FLOOR_BYTES, packed * MAX_RATIO)


def check_unpacked(size: int, packed: int, advice: str) -> None:
    if size > most_unpacked(packed):
        raise too_well_packed(advice)
    if size > MAX_UNPACKED_BYTES:
        raise UnreadableFile(
            f"It unpacks to more than the limit of {in_words(MAX_UNPACKED_BYTES)}. "
            "Unpack it and add the parts."
        )


def too_well_packed(advice: str) -> UnreadableFile:
    return UnreadableFile(
        f"It unpacks to more than the limit of {MAX_RATIO} times its size, which chat logs do not. {advice}"
    )


def first_few(items: Iterable[T], count: int, length: Callable[[T], int]) -> list[T]:
    """The first `count`, or fewer where they are very long."""
    taken: list[T] = []
    total = 0
    for item in items:
        taken.append(item)
        total += length(item)
        if len(taken) == count or total > MAX_SAMPLE_LENGTH:
            break
    return taken


def cells_length(cells: Iterable[str]) -> int:
    return sum(map(len, cells))


def check_record_length(length: int, line: int) -> None:
    if length > MAX_RECORD_LENGTH:
        raise UnreadableFile(
            f"line {line}: One record is longer than the limit of {MAX_RECORD_LENGTH:,} characters."
        )


def check_turn_lengths(record: ConversationRecord) -> None:
    for index, turn in enumerate(record["turns"]):
        if len(turn["text"]) > MAX_TURN_LENGTH or (
            turn["alternatives"]
            and any(len(other["text"]) > MAX_TURN_LENGTH for other in turn["alternatives"])
        ):
            raise BadRecord(f"turns[{index}] is longer than the limit of {MAX_TURN_LENGTH:,} characters")
