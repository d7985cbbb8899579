"""The flat tables. They are Parquet, since loaders of JSONL and CSV rewrite text that looks like a date."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import IO, Any

from django.conf import settings

from datasets.formats.files.folders import Folder

_ROWS_A_GROUP = 10_000
_CONVERSATION = ("conversation", "string", "The conversation's id in this release.")
_ANSWER = (
    ("scheme", "string", "The scheme's key in the codebook."),
    ("turn", "int64", "The turn, from 0. Empty for an answer about the whole conversation."),
    ("question", "string", "The question's key in the codebook."),
    ("value", "string", "The answer."),
    ("is_json", "bool", "Whether the value is JSON: a number, a truth value, a list or an object."),
)
# Each column's name, type and meaning.
COLUMNS = {
    "turns": (
        _CONVERSATION,
        ("turn", "int64", "The turn's place in its conversation, from 0."),
        ("role", "string", "user, assistant, system or tool."),
        ("speaker", "string", "The speaker, if the source named one."),
        ("text", "string", "What was said, with tokens in place of what was masked."),
    ),
    "conversations": (
        _CONVERSATION,
        ("contributor", "string", "The id of whoever gave the conversation, if that is known."),
        ("turns", "int64", "How many turns it has."),
        ("meta", "string", "The metadata that the authors included, as JSON."),
    ),
    "answers": (
        _CONVERSATION,
        ("annotator", "string", "A pseudonym or a model's name. In a self-report, the contributor's id."),
        ("source", "string", "worker, expert, self_report, imported or model."),
        ("batch", "string", "The batch, in a release of a whole dataset."),
        *_ANSWER,
        ("is_script", "bool", "Whether a script gave the answer, with no person declared behind it."),
    ),
    "resolved": (
        _CONVERSATION,
        ("method", "string", "How the label was settled."),
        ("batch", "string", "The batch, in a release of a whole dataset."),
        *_ANSWER,
    ),
}


@dataclass
class TablePart:
    """One table's rows in one split."""

    table: str
    split: str
    file: IO[bytes]
    writer: Any
    rows: list[tuple[Any, ...]] = field(default_factory=list)
    count: int = 0

    @property
    def name(self) -> str:
        return f"{self.table}_{self.split}" if self.split else self.table

    @property
    def path(self) -> str:
        return f"tables/{self.name}.parquet"

    def flush(self) -> None:
        import pyarrow

        if self.rows:
            columns = [list(column) for column in zip(*self.rows, strict=True)]
            self.writer.write_table(pyarrow.table(columns, schema=self.writer.schema))
            self.count += len(self.rows)
            self.rows.clear()


class Tables(ExitStack):
    """A table with no rows has no file, since Hugging Face refuses an empty one."""

    def __init__(self) -> None:
        super().__init__()
        self._parts: dict[tuple[str, str], TablePart] = {}

    def add(self, record: Any) -> None:
        split = record.get("split", "")
        for table, row in _rows(record):
            part = self._parts.get((table, split)) or self._begin(table, split)
            part.rows.append((record["id"], *row))
            if len(part.rows) >= _ROWS_A_GROUP:
                part.flush()

    def move_into(self, folder: Folder) -> list[TablePart]:
        parts = sorted(self._parts.values(), key=lambda part: (list(COLUMNS).index(part.table), part.split))
        for part in parts:
            part.flush()
            part.writer.close()
            folder.copy(part.path, part.file)
        return parts

    def _begin(self, table: str, split: str) -> TablePart:
        import pyarrow.parquet

        schema = pyarrow.schema([(name, pyarrow.type_for_alias(kind)) for name, kind, _ in COLUMNS[table]])
        file = self.enter_context(TemporaryFile("w+b", dir=settings.DATA_DIR))  # noqa: SIM115
        writer = self.enter_context(pyarrow.parquet.ParquetWriter(file, schema))
        part = self._parts[table, split] = TablePart(table, split, file, writer)
        return part


def _rows(record: Any) -> Iterator[tuple[str, tuple[Any, ...]]]:
    contributor = _text(record.get("contributor", {}).get("id"))
    yield "conversations", (contributor, len(record["turns"]), _text(record["meta"]))
    for index, turn in enumerate(record["turns"]):
        yield "turns", (index, turn["role"], turn["speaker"], turn["text"])
    for item in record["annotations"]:
        meta = item.get("meta", {})
        heading = item["annotator"], item["source"], _text(meta.get("batch")), item["scheme"]
        for answer in item["answers"]:
            yield "answers", (*heading, *_answer(answer), meta.get("script") is True)
    for item in record.get("resolutions", []):
        yield "resolved", (item.get("method"), _text(item.get("batch")), item.get("scheme"), *_answer(item))


def _answer(answer: Any) -> tuple[Any, ...]:
    return answer["turn"], answer["question"], _text(answer["value"]), not isinstance(answer["value"], str)


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
