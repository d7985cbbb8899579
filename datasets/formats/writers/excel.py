"""An Excel workbook, with sheets of answers, resolved labels, turns and conversations."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import BinaryIO

from datasets.formats.records import ConversationRecord
from datasets.formats.writer import DEFAULTS, WriteOptions
from datasets.formats.writers.rows import ANSWERS, RESOLVED, Row, answer_rows, as_text, resolved_rows
from datasets.formats.writers.xlsx import MAX_CELL, MAX_ROWS, Sheet, Workbook

TURNS = ("conversation", "turn", "role", "text", "speaker", "alternatives", "meta")
CONVERSATIONS = ("conversation", "turns", "meta", "personas", "contributor")


def write(
    records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS
) -> list[str]:
    with ExitStack() as drafts:
        book = Workbook(lambda: drafts.enter_context(TemporaryFile(buffering=1 << 16, dir=options.scratch)))
        sheets = {
            Sheet(book, name, (*columns, "split") if options.splits else columns): rows_of
            for name, columns, rows_of, is_wanted in (
                ("Answers", ANSWERS, answer_rows, options.raw),
                ("Resolved", RESOLVED, resolved_rows, options.resolved),
                ("Turns", TURNS, _turn_rows, True),
                ("Conversations", CONVERSATIONS, _conversation_rows, True),
            )
            if is_wanted
        }
        for sheet in sheets:
            sheet.begin()
        for record in records:
            split = record.get("split")
            for sheet, rows_of in sheets.items():
                sheet.add(((*row, split) for row in rows_of(record)) if options.splits else rows_of(record))
        about = Sheet(book, "About", ("topic", "note"))
        about.add((key, value) for key, value in options.about.items() if key != "schemes")
        notes = _notes(book, [*sheets, book.long_texts])
        about.add(("note", note) for note in notes)
        book.save(file, [*sheets, book.long_texts, about])
    return notes


def _turn_rows(record: ConversationRecord) -> Iterator[Row]:
    for index, turn in enumerate(record["turns"]):
        rest = (as_text(turn.get(key) or None) for key in ("speaker", "alternatives", "meta"))
        yield (record["id"], index, turn["role"], turn["text"], *rest)


def _conversation_rows(record: ConversationRecord) -> Iterator[Row]:
    rest = (as_text(record.get(key) or None) for key in ("meta", "personas", "contributor"))
    yield (record["id"], len(record["turns"]), *rest)


def _notes(book: Workbook, sheets: list[Sheet]) -> list[str]:
    notes = [
        f"A sheet holds {MAX_ROWS:,} rows, so “{sheet.name}” is spread over {len(sheet.drafts)} sheets."
        for sheet in sheets
        if len(sheet.drafts) > 1
    ]
    if book.long_count:
        notes.append(
            f"A cell holds {MAX_CELL:,} characters. Longer texts are whole in the sheet “Long text”."
        )
    if book.has_escapes:
        notes.append(
            "Characters that XML forbids are written as _xHHHH_. Excel turns them back; pandas may not."
        )
    return notes
