"""The ChatGPT Role-play Dataset (Tao et al. 2024): a turn a row, with the authors' labels beside it."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count, islice
from pathlib import PurePath
from typing import Any

from datasets.formats.files.csv_reader import (
    BROKEN_QUOTES,
    MAX_TITLE_LINES,
    Header,
    Row,
    column_key,
    column_letter,
    find_header,
    id_of_broken_row,
    read_rows,
)
from datasets.formats.files.source import Source
from datasets.formats.files.workbooks import Workbook, is_workbook
from datasets.formats.people import person_id
from datasets.formats.records import AnswerRecord, Candidate, Note, UnreadableFile

_TITLES = {"id": "User ID", "text": "Conversation", "motive": "User Motive", "naturalness": "Bot Naturalness"}
_COLUMN_KEYS = set(map(column_key, _TITLES.values()))
_NO_HEADER = f"No header row has the columns {', '.join(_TITLES.values())}."
_QUESTION_FOR = {"user": "motive", "assistant": "naturalness"}
_LABELS = {
    "motive": {"convo", "prompt", "assist", "belief", "coach", "correction", "curious", "joke", "reset"},
    "naturalness": {
        "nat",
        "ai",
        "quan",
        "help",
        "inform",
        "formal",
        "misund",
        "rel",
        "man",
        "contr",
        "error",
    },
}
_RESPELT = {"correct": "correction", "quan (more)": "quan"}
_EVERY_LABEL = {*_LABELS["motive"], *_LABELS["naturalness"], *_RESPELT}
_SPEAKER = re.compile(r"\s*(h|bot)\s*[:：]", re.IGNORECASE)
# Spreadsheets can save thousands of empty rows, which would bury the rest of the report.
_MAX_BLANK_NOTES = 10


def recognises(source: Source) -> bool:
    if is_workbook(source):
        return bool(_sheets(Workbook(source)))
    return find_header(source, _is_header) is not None


def read(source: Source) -> Iterator[Candidate | Note]:
    if is_workbook(source):
        yield from _read_workbook(source)
        return
    yield from source.encoding_notes()
    header = find_header(source, _is_header)
    if header is None:
        raise UnreadableFile(_NO_HEADER)
    table = _Table(header, PurePath(source.name).stem, count(1))
    yield from _read_table(table, read_rows(source, header, table.starts_row))


def _sheets(book: Workbook) -> dict[str, Header]:
    headers: dict[str, Header] = {}
    for sheet in book.sheets:
        for number, cells in islice(book.rows(sheet), MAX_TITLE_LINES):
            if _is_header(cells):
                headers.setdefault(sheet, Header(cells, ",", first_line=0, line=number - 1))
    return headers


def _read_workbook(source: Source) -> Iterator[Candidate | Note]:
    """With several sheets, each is a setting, as each CSV file is."""
    book = Workbook(source)
    headers = _sheets(book)
    chosen = source.options.get("sheet")
    if not headers or (chosen and chosen not in headers):
        raise UnreadableFile(_NO_HEADER)
    positions = count(1)
    for sheet in [chosen] if chosen else headers:
        header = headers[sheet]
        table = _Table(header, sheet if len(headers) > 1 else PurePath(source.name).stem, positions)
        rows = (
            Row(number, cells, above_header=number <= header.line)
            for number, cells in book.rows(sheet)
            if number != header.line + 1
        )
        place = f"Sheet {book.sheets.index(sheet) + 1}: " if len(headers) > 1 else ""
        for item in _read_table(table, rows):
            yield replace(item, message=place + item.message) if isinstance(item, Note) else item


def _read_table(table: "_Table", rows: Iterator[Row]) -> Iterator[Candidate | Note]:
    blanks = range(0)
    for row in rows:
        if not any(cell.strip() for cell in row.cells):
            if blanks and blanks.stop != row.number:
                yield from _blank_notes(blanks)
                blanks = range(0)
            blanks = range(blanks.start if blanks else row.number, row.number + 1)
            continue
        yield from _blank_notes(blanks)
        blanks = range(0)
        if row.above_header:
            yield Note(row.number, "skipped", "The row is above the header.")
        else:
            yield from table.add(row)
    yield from _blank_notes(blanks)
    yield from table.finish_conversation()


def _is_header(cells: list[str]) -> bool:
    # A label column marks the format. With one more, a header that lacks the rest is told what is missing.
    keys = {column_key(cell) for cell in cells if len(cell) < 100} & _COLUMN_KEYS
    return len(keys) > 1 and bool(keys & {"usermotive", "botnaturalness"})


def _blank_notes(rows: range) -> list[Note]:
    if len(rows) > _MAX_BLANK_NOTES:
        return [Note(rows[0], "skipped", f"Rows {rows[0]} to {rows[-1]} are blank.")]
    return [Note(number, "skipped", "The row is blank.") for number in rows]


def _spelling(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).lower().split()).removesuffix(".")


@dataclass
class _Conversation:
    id: str | None
    line: int
    turns: list[dict[str, Any]] = field(default_factory=list)
    turn_lines: list[int] = field(default_factory=list)
    answers: list[AnswerRecord] = field(default_factory=list)


class _Table:
    """Gathers rows into conversations. An id starts one, and it runs until a different id."""

    def __init__(self, header: Header, setting: str, positions: Iterator[int]) -> None:
        self._header = header
        self._setting = setting
        self._columns = _find_columns(header)
        self._reported_columns: set[int] = set()
        self._current: _Conversation | None = None
        self._positions = positions

    def starts_row(self, cells: list[str]) -> bool:
        return bool(_SPEAKER.match(self._cell(cells, "text")))

    def add(self, row: Row) -> Iterator[Candidate | Note]:
        if _is_header(row.cells):
            yield Note(row.number, "skipped", "The row repeats the header.")
            # Files pasted one under another need not agree on the order of columns.
            self._header = replace(self._header, cells=row.cells)
            self._columns = _find_columns(self._header)
            return
        id, text = self._cell(row.cells, "id"), self._cell(row.cells, "text")
        speaker = _SPEAKER.match(text)
        if fault := self._fault(row):
            id = id_of_broken_row(row, len(self._header.cells), self._columns["id"], self._columns["text"])
        if id.startswith("#") and not speaker:
            yield Note(row.number, "skipped", "The row is a comment.")
            return
        # Even a row that is skipped starts its conversation, or the next turns would join the last one.
        if self._current is None or (id and id != self._current.id):
            yield from self.finish_conversation()
            self._current = _Conversation(id or None, row.number)
        if fault:
            yield Note(row.number, "skipped", fault)
            return
        if not speaker:
            cause = "does not start with “H:” or “Bot:”" if text else "is empty"
            effect = (
                " Its User ID starts a new conversation." if id and self._current.line == row.number else ""
            )
            yield Note(row.number, "skipped", f"The Conversation cell {cause}.{effect}")
            return
        role = "user" if speaker[1].lower() == "h" else "assistant"
        turn: dict[str, Any] = {"role": role, "text": text[speaker.end() :].strip(), "meta": {}}
        yield from self._keep_other_columns(row, turn["meta"])
        yield from self._add_labels(row, role, self._current)
        self._current.turns.append(turn)
        self._current.turn_lines.append(row.number)

    def finish_conversation(self) -> Iterator[Candidate]:
        current, self._current = self._current, None
        if current is None or not current.turns:
            return
        annotation = {"scheme": "crd", "annotator": "crd-authors", "source": "imported"}
        data = {
            "id": current.id,
            "meta": {"setting": self._setting},
            "turns": current.turns,
            "annotations": [{**annotation, "answers": current.answers}] if current.answers else [],
        }
        # The whole id counts: 116 and BOSS116 are two people. Only an export's "116 (annotator)" is 116.
        person = person_id(re.sub(r"(?: \([^()]*\))+$", "", (current.id or "")[:1000]))
        yield Candidate(current.line, next(self._positions), data, current.turn_lines, person)

    def _add_labels(self, row: Row, role: str, conversation: _Conversation) -> Iterator[Note]:
        for question, known in _LABELS.items():
            written = self._cell(row.cells, question)
            if not written:
                continue
            value = _spelling(written)
            # Anything but a known label could be chat text in the wrong column.
            label = f"The {question} label" + (f" “{written}”" if value in _EVERY_LABEL else "")
            if question != _QUESTION_FOR[role]:
                message = f"{label} was dropped: {role} turns have no {question}. The turn was kept."
                yield Note(row.number, "altered", message)
                continue
            if _RESPELT.get(value) in known:
                value = _RESPELT[value]
                yield Note(row.number, "altered", f"{label} was read as “{value}”.")
            elif value not in known:
                value = written
                yield Note(row.number, "kept", f"{label} is not one of CRD's. It was kept as written.")
            conversation.answers.append(
                {"turn": len(conversation.turns), "question": question, "value": value}
            )

    def _keep_other_columns(self, row: Row, meta: dict[str, str]) -> Iterator[Note]:
        titles = self._header.cells
        for index, cell in enumerate(row.cells):
            if index in self._columns.values() or not cell.strip():
                continue
            column = f"Column {column_letter(index)}"
            title = titles[index].strip() if index < len(titles) else ""
            meta[title if title and title not in meta else column] = cell.strip()
            if index not in self._reported_columns:
                self._reported_columns.add(index)
                yield Note(
                    row.number, "kept", f"{column} is not one of CRD's. It was kept in each turn's meta."
                )

    def _fault(self, row: Row) -> str:
        if row.is_broken:
            return BROKEN_QUOTES
        if len(row.cells) > len(self._header.cells) and not self._has_known_labels(row.cells):
            return "The row has more cells than the header. Put its text in quotation marks."
        return ""

    def _has_known_labels(self, cells: list[str]) -> bool:
        return all(_spelling(self._cell(cells, question)) in {"", *_EVERY_LABEL} for question in _LABELS)

    def _cell(self, cells: list[str], column: str) -> str:
        index = self._columns.get(column, len(cells))
        return cells[index].strip() if index < len(cells) else ""


def _find_columns(header: Header) -> dict[str, int]:
    keys = [column_key(cell) for cell in header.cells]
    columns = {}
    for column, title in _TITLES.items():
        if keys.count(key := column_key(title)) > 1:
            raise UnreadableFile(
                f"The header has more than one “{title}” column. Remove or rename the others."
            )
        if key in keys:
            columns[column] = keys.index(key)
    if "id" not in columns:
        raise UnreadableFile(
            "The header has no “User ID” column, which shows where each conversation starts."
        )
    if "text" not in columns:
        raise UnreadableFile("The header has no “Conversation” column, which holds each turn's text.")
    return columns
