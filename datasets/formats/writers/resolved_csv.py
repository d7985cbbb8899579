"""One row a resolution, for R, pandas and spreadsheets."""

from collections.abc import Iterable
from typing import BinaryIO

from datasets.formats.files.csv_writer import Rows, csv_lines
from datasets.formats.records import ConversationRecord
from datasets.formats.writer import DEFAULTS, WriteOptions

_FIELDS = ("scheme", "question", "value", "method", "confidence", "raters", "votes", "batch")


def write(records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS) -> None:
    file.writelines(csv_lines(_rows(records, options)))


def _rows(records: Iterable[ConversationRecord], options: WriteOptions) -> Rows:
    yield ("conversation", "turn", "role", "text", *_FIELDS, *(["split"] if options.splits else []))
    for record in records:
        split = [record.get("split")] if options.splits else []
        for resolution in record.get("resolutions", ()):
            index = resolution["turn"]
            turn = None if index is None else record["turns"][index]
            place = [record["id"], index, turn and turn["role"], turn and turn["text"]]
            yield [*place, *map(resolution.get, _FIELDS), *split]
