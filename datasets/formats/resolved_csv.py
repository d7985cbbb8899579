"""One row a resolution, for R, pandas and spreadsheets."""

import codecs
import csv
from collections.abc import Iterable
from typing import BinaryIO

from datasets.formats.records import ConversationRecord
from datasets.formats.tidy_csv import cell
from datasets.formats.writing import DEFAULTS, WriteOptions

_FIELDS = ("scheme", "question", "value", "method", "confidence", "raters", "votes", "batch")


def write(records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS) -> None:
    writer = csv.writer(codecs.getwriter("utf-8")(file))
    writer.writerow(
        ("conversation", "turn", "role", "text", *_FIELDS, *(["split"] if options.splits else []))
    )
    for record in records:
        split = [record.get("split")] if options.splits else []
        for resolution in record.get("resolutions", ()):
            index = resolution["turn"]
            turn = None if index is None else record["turns"][index]
            place = [record["id"], index, turn and turn["role"], turn and turn["text"]]
            writer.writerow(map(cell, [*place, *map(resolution.get, _FIELDS), *split]))
