"""One Parquet table, with a row for each answer, each resolved label, or both."""

from collections.abc import Iterable
from operator import itemgetter
from typing import BinaryIO

from datasets.formats.records import ConversationRecord
from datasets.formats.writer import DEFAULTS, WriteOptions
from datasets.formats.writers.arrow_tables import ArrowTable
from datasets.formats.writers.rows import ANSWERS, RESOLVED, answer_rows, as_text, resolved_rows

_BOTH = ("kind", *ANSWERS, *(name for name in RESOLVED if name not in ANSWERS))


def write(
    records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS
) -> list[str]:
    columns = {"raw": ANSWERS, "resolved": RESOLVED, "both": _BOTH}[options.labels]
    if options.splits:
        columns = (*columns, "split")
    sources = [
        (kind, rows_of, _picker(own, columns))
        for kind, rows_of, own in (("raw", answer_rows, ANSWERS), ("resolved", resolved_rows, RESOLVED))
        if options.labels in (kind, "both")
    ]
    about = {f"turnmark.{key}": as_text(value) or "" for key, value in options.about.items()}
    unlabelled = 0
    with ArrowTable(file, columns, about) as table:
        for record in records:
            before = table.count
            for kind, rows_of, pick in sources:
                extra = (kind, record.get("split"), None)
                table.add(pick(row + extra) for row in rows_of(record))
            unlabelled += table.count == before
    if unlabelled:
        return [f"Conversations that have no row, since they have no such labels: {unlabelled:,}."]
    return []


def _picker(own: tuple[str, ...], columns: tuple[str, ...]) -> itemgetter:
    """Takes the table's columns from a row that is followed by its kind, its split and a null."""
    given = (*own, "kind", "split")
    return itemgetter(*(given.index(name) if name in given else -1 for name in columns))
