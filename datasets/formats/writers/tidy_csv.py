"""One row an answer, for R, pandas and spreadsheets."""

from collections.abc import Iterable
from typing import BinaryIO

from datasets.formats.files.csv_writer import Rows, csv_lines
from datasets.formats.records import ConversationRecord
from datasets.formats.writer import DEFAULTS, WriteOptions

COLUMNS = (
    "conversation",
    "turn",
    "role",
    "text",
    "scheme",
    "scheme_version",
    "annotator",
    "source",
    "question",
    "value",
    "batch",
)


def write(records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS) -> None:
    file.writelines(csv_lines(_rows(records, options)))


def _rows(records: Iterable[ConversationRecord], options: WriteOptions) -> Rows:
    yield (*COLUMNS, *(["split"] if options.splits else []), "is_script")
    for record in records:
        split = [record.get("split")] if options.splits else []
        turns = [[index, turn["role"], turn["text"]] for index, turn in enumerate(record["turns"])]
        for annotation in record["annotations"]:
            author = [annotation.get(key) for key in ("scheme", "scheme_version", "annotator", "source")]
            meta = annotation.get("meta", {})
            last = [meta.get("batch"), *split, meta.get("script") is True]
            for answer in annotation["answers"]:
                turn = ["", "", ""] if answer["turn"] is None else turns[answer["turn"]]
                yield [record["id"], *turn, *author, answer["question"], answer["value"], *last]
