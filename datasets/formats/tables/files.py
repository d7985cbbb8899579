"""CSV, workbooks, Parquet and flat JSON, all as numbered rows of text under a list of column names."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from datasets.formats.column_names import (
    NAMES,
    continues_header,
    header_score,
    is_import_ids,
    is_survey_header,
    title_key,
)
from datasets.formats.files import csv_reader
from datasets.formats.files.csv_reader import SAMPLE_ROWS, Header, Row, column_letter
from datasets.formats.files.encoding import without_marks
from datasets.formats.files.json_values import json_values
from datasets.formats.files.parquet import column_names, parquet_rows
from datasets.formats.files.source import Source
from datasets.formats.files.workbooks import Workbook, is_workbook
from datasets.formats.limits import cells_length, first_few
from datasets.formats.records import Candidate, Note, UnreadableFile
from datasets.formats.speakers import known_role

# Every row gets a cell for each key, so records that each bring new ones would take quadratic time.
MAX_KEYS = 1000

_JSON = re.compile(r'\s*(?:(?:#|//|```)[^\r\n]*[\r\n]\s*){0,5}(?:\[\s*)?\{\s*"')


@dataclass
class Table:
    kind: str
    columns: list[str]
    # Every row but the header, afresh at each call.
    rows: Callable[[], Iterator[Row | Note]]
    # None where the file has no header row.
    titles: list[str] | None = None
    separator: str = ""
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    sheet_number: int = 1
    hidden_sheets: frozenset[str] = frozenset()
    # Opens another of `sheets` without loading the workbook again.
    open_sheet: Callable[[str], "Table"] | None = None
    sample: list[list[str]] = field(default_factory=list)


@contextmanager
def without_progress(source: Source) -> Iterator[None]:
    """For a look ahead, which would make the bar run twice."""
    on_progress, source.on_progress = source.on_progress, None
    try:
        yield
    finally:
        source.on_progress = on_progress


def is_parquet(source: Source) -> bool:
    return source.first_bytes.startswith(b"PAR1") and bool(source.binary_kind)


def open_table(source: Source, sheet: str | None = None) -> Table | None:
    with without_progress(source):
        if is_parquet(source):
            table: Table | None = _parquet(source)
        elif is_workbook(source):
            table = _workbook(source, sheet)
        elif _JSON.match(source.head):
            table = _records(source)
        else:
            table = _delimited(source)
        return table and _sampled(table)


def _sampled(table: Table) -> Table:
    rows = (row for row in table.rows() if isinstance(row, Row) and not row.above_header)
    filled = (row for row in rows if "".join(row.cells).strip() and row.cells != table.titles)
    sample = first_few(filled, SAMPLE_ROWS, lambda row: cells_length(row.cells))
    if table.titles and sample:
        height = int(continues_header(sample[0].cells, table.titles))
        if len(sample) > 1 and is_import_ids(sample[1].cells):
            height = 2
        if height:
            table.rows = partial(_below_header, table.rows, sample[:height])
            del sample[:height]
    width = len(table.columns)
    table.sample = [[cell.strip() for cell in (row.cells + [""] * width)[:width]] for row in sample]
    return table


def _below_header(rows: Callable[[], Iterator[Row | Note]], header: list[Row]) -> Iterator[Row | Note]:
    # By their cells, since exports that were joined have these rows again.
    headings = [row.cells for row in header]
    for row in rows():
        if isinstance(row, Row) and row.cells in headings:
            yield Note(row.number, "skipped", "The row is part of the header.")
        else:
            yield row


def _names(titles: list[str]) -> list[str]:
    names: list[str] = []
    seen: set[str] = set()
    for index, title in enumerate(titles):
        name = " ".join(without_marks(title).split()) or f"Column {column_letter(index)}"
        names.append(f"{name} ({column_letter(index)})" if name in seen else name)
        seen.add(names[-1])
    return names


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _first_turn(rows: list[list[str]]) -> int | None:
    """The first row with a sentence and a speaker who has more rows in that column."""
    speakers = Counter((at, cell) for cells in rows for at, cell in enumerate(cells) if known_role(cell))
    for index, cells in enumerate(rows):
        is_said = any(re.search(r"[.?!。？！]$|(?:\w+ ){3}", cell[-200:]) for cell in cells)
        if is_said and any(speakers[place] > 1 for place in enumerate(cells)):
            return None if any(title_key(cell) in NAMES["text"] for cell in cells) else index
    return None


def _find_start(rows: list[list[str]]) -> tuple[int, bool]:
    """The index of the table's first row, below any titles, and whether that row is a header."""
    counts = Counter(filter(None, map(_filled, rows)))
    usual = max(counts, key=lambda count: (counts[count], count), default=0)
    # Below the first turn, "SYSTEM" and "REQUEST" in one row are a speaker and an act, not a header.
    first_turn = _first_turn(rows)
    for index, cells in enumerate(rows[:first_turn][:3]):
        if is_survey_header(cells):
            return index, True
    scores = [header_score(cells) for cells in rows[:first_turn][: csv_reader.MAX_TITLE_LINES]]
    if scores and max(scores) >= 2:
        return scores.index(max(scores)), True
    start = next((index for index, cells in enumerate(rows) if _filled(cells) >= usual), 0)
    if first_turn is not None and first_turn <= start:
        return first_turn, False
    cells = [cell.strip() for cell in rows[start] if cell.strip()] if rows else []
    below = {cell.strip() for row in rows[start + 1 :] for cell in row}
    is_data = any(
        len(cell) > 40 or cell in below or not re.search(r"[^\W\d]", cell) or re.search(r"[.?!]$|: ", cell)
        for cell in cells
    )
    beside_roles = any(
        known_role(cell) and index < len(row) and known_role(row[index])
        for index, cell in enumerate(rows[start] if rows else [])
        for row in rows[start + 1 : start + 3]
    )
    return start, not is_data and not beside_roles


def _delimited(source: Source) -> Table | None:
    text = source.head
    separator, offset = csv_reader.guess_separator(text, header_score), csv_reader.first_line(text)
    rows, lines = csv_reader.first_rows(text, separator)
    rows, lines = rows[offset:], lines[offset:]
    if not any(map(_filled, rows)):
        return None
    start, has_header = _find_start(rows)
    width = len(rows[start])
    body = [cells for cells in rows[start:] if _filled(cells)]
    even = sum(len(cells) == width for cells in body) / len(body)
    score = header_score(rows[start]) if has_header else 0
    is_prose = csv_reader.is_prose(text, separator)
    named = score >= 2 and (even > 0.5 or not is_prose) and (start == 0 or even > 0.5)
    plain = width > 1 and len(body) > max(1, start) and even >= 0.75 and not is_prose
    if not (named or plain or (score and width == 1 and start == 0 and even > 0.9)):
        return None
    height = lines[start + 1] - lines[start] if has_header else 0
    header = Header(rows[start] if has_header else [""] * width, separator, offset, lines[start], height)
    return Table(
        "csv",
        _names(header.cells),
        lambda: csv_reader.read_rows(source, header, lambda cells: len(cells) == width),
        header.cells if has_header else None,
        header.separator,
    )


def _workbook(source: Source, chosen: str | None) -> Table:
    book = Workbook(source)
    if chosen and chosen not in book.sheets:
        raise UnreadableFile(f"The workbook has no sheet called “{chosen}”.")
    tops = {name: [cells for _, cells in islice(book.rows(name), SAMPLE_ROWS)] for name in book.sheets}
    filled = [name for name in book.sheets if any(map(_filled, tops[name]))]
    if not filled or (chosen and chosen not in filled):
        raise UnreadableFile("The sheet is empty." if filled else "The workbook is empty.")
    # The first sheet is often a cover or a codebook.
    sheet = chosen or max(
        filled, key=lambda name: (max(map(header_score, tops[name])) >= 2, len(tops[name]) > 1)
    )
    return _sheet(book, {name: tops[name] for name in filled}, sheet)


def _sheet(book: Workbook, tops: dict[str, list[list[str]]], sheet: str) -> Table:
    start, has_header = _find_start(tops[sheet])
    titles = tops[sheet][start]

    def rows() -> Iterator[Row]:
        for number, cells in book.rows(sheet):
            if number != start + 1 or not has_header:
                yield Row(number, cells, above_header=number <= start)

    names = _names(titles if has_header else [""] * len(titles))
    number = book.sheets.index(sheet) + 1
    table = Table("workbook", names, rows, titles if has_header else None, "", list(tops), sheet, number)
    table.hidden_sheets, table.open_sheet = book.hidden, lambda name: _sampled(_sheet(book, tops, name))
    return table


def _parquet(source: Source) -> Table:
    titles = column_names(source)

    def rows() -> Iterator[Row]:
        for number, values in enumerate(parquet_rows(source), 1):
            yield Row(number, [value if type(value) is str else _text(value) for value in values])

    return Table("parquet", _names(titles), rows, titles)


def _records(source: Source) -> Table | None:
    columns: list[str] = []
    places: dict[str, int] = {}

    def rows() -> Iterator[Row | Note]:
        for item in _unwrapped(json_values(source)):
            if isinstance(item, Note):
                yield item
            elif not isinstance(item.data, dict):
                yield Note(item.line, "skipped", "The record is not an object.")
            else:
                # Records need not all have the same keys.
                if not item.data.keys() <= places.keys():
                    for key in item.data:
                        places.setdefault(key, len(places))
                    if len(places) > MAX_KEYS:
                        raise UnreadableFile(
                            f"line {item.line}: The records have more than {MAX_KEYS:,} different keys, "
                            "so they are not the rows of a table."
                        )
                    columns[:] = _names(list(places))
                yield Row(item.line, [_text(item.data.get(key)) for key in places])

    try:
        first = [row for row in islice(rows(), SAMPLE_ROWS) if isinstance(row, Row)]
    except UnreadableFile:
        # Reading will name the fault.
        return Table("json", columns, rows, []) if header_score(columns) >= 2 else None
    return Table("json", columns, rows, []) if first else None


def _unwrapped(items: Iterator[Candidate | Note]) -> Iterator[Candidate | Note]:
    """An API's answer keeps its rows under a key such as "data"."""
    for item in items:
        data = item.data if isinstance(item, Candidate) and isinstance(item.data, dict) else {}
        rows = data.get("data") or data.get("rows") or data.get("records") or data.get("results")
        if (
            isinstance(rows, list)
            and isinstance(rows[0], dict)
            and not data.keys() & {"id", "text", "prompt"}
        ):
            yield from (Candidate(item.line, 0, row) for row in rows)
        else:
            yield item


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, (list, dict, bool)):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    # pandas writes 2.0 for 2 in any column that has a gap.
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
