"""Reads CSV. The separator is guessed, titles may stand above the header, and quoting is RFC 4180's."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

from datasets.formats.files.source import Source

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 100
SAMPLE_ROWS = 300
BROKEN_QUOTES = (
    "The row's quotation marks do not pair up. Close a quoted cell, and double each mark inside it."
)

_SEPARATOR_LINE = re.compile(r'"?sep=([^"])"?[,;\t ]*', re.IGNORECASE)

# A turn may be far longer than the default of 128 KB. Source limits the length of a line.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True, slots=True)
class Header:
    cells: list[str]
    separator: str
    # Lines of the file, counted from 0: where the table starts (after any `sep=`), and the header's own.
    first_line: int
    line: int
    # In lines: 0 where the table has no header, and more than 1 where a title has line breaks.
    height: int = 1


@dataclass(slots=True)
class Row:
    # As a spreadsheet shows it: a cell with line breaks is still one row, and a `sep=` line is none.
    number: int
    cells: list[str]
    above_header: bool = False
    # Its quotation marks do not pair up, so `cells` is only `text` cut at each separator.
    is_broken: bool = False
    # Below a CSV file's header: the row as the file has it, and the line where it starts, counted from 1.
    text: str = ""
    line: int = 0


class _Fit(NamedTuple):
    """What one separator makes of a text."""

    known: int
    width: int
    # How many lines are in rows of that width.
    lines: float
    # The line of the known header, and the lines that a cell with line breaks touches.
    start: int = 0
    inside_cells: frozenset[int] = frozenset()


def column_key(title: str) -> str:
    """`User Motive `, `user_motive` and `USERMOTIVE` are one column."""
    return re.sub(r"[\W_]+", "", title).casefold()


def column_letter(index: int) -> str:
    return (column_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def guess_separator(text: str, known_columns: Callable[[list[str]], int] = lambda cells: 0) -> str:
    """The separator that yields a known header, or else the most even rows.

    `known_columns` counts the cells of a line that the caller knows as a header's. Two make a header.
    """
    lines = re.split(r"\r\n?|\n", text, maxsplit=MAX_TITLE_LINES)
    declared = match[1] if (match := _SEPARATOR_LINE.fullmatch(lines[0])) else ""
    present = [each for each in SEPARATORS if each in text]
    if len(lines) == len(present) == 1:
        return present[0]
    fits = {each: _fit(lines[bool(declared) :], each, known_columns) for each in declared + SEPARATORS}
    best = max(fits.values(), key=lambda fit: fit.lines * (fit.width > 1))

    def rank(separator: str) -> tuple[float, ...]:
        fit = fits[separator]
        # Words in a title or a chat can look like a header. Little fits below them, or they are in a cell.
        is_rivalled = fit.lines * 1.5 <= best.lines or fit.start in best.inside_cells
        is_header = fit is best or best.width < 2 or not is_rivalled
        return fit.known * is_header, separator == declared, fit.lines, separator == "\t", fit.width

    return max(fits, key=rank)


def _fit(lines: list[str], separator: str, known_columns: Callable[[list[str]], int]) -> _Fit:
    scores = [known_columns(split_line(line, separator)) for line in lines[:MAX_TITLE_LINES]] or [0]
    start = next((index for index, score in enumerate(scores) if score > 1), 0)
    text = "\n".join(lines[start:])
    rows, ends = first_rows(text, separator)
    heights: Counter[int] = Counter()
    for cells, (first, last) in zip(rows, pairwise(ends), strict=True):
        if "".join(cells).strip():
            heights[len(cells)] += last - first
    alone = heights.pop(1, 0)
    if scores[0] == 1 and alone and not heights:
        # One column, such as "text". It gives way to a table that has this line as its title.
        return _Fit(0, 1, alone * 0.75)
    known = scores[start] if scores[start] > 1 else 0
    width = len(rows[0]) if known else max(heights, key=heights.__getitem__, default=0)
    # Below a known header, rows may leave out their last cells or have spare ones.
    fitting = (heights[width] + heights.total()) / 2 if known else heights[width]
    tall_rows = (range(first, last) for first, last in pairwise(ends) if last - first > 1)
    inside = frozenset(start + line for row in tall_rows for line in row)
    return _Fit(known, width, fitting / 2 if is_prose(text, separator) else fitting, start, inside)


def is_prose(text: str, separator: str) -> bool:
    """Prose has commas too, but with a space after them."""
    return separator in ",;" and text.count(separator + " ") > 0.9 * text.count(separator)


def first_line(text: str) -> int:
    """Where the table starts, counted from 0: below Excel's `sep=` line, if there is one."""
    return int(bool(_SEPARATOR_LINE.fullmatch(re.split(r"[\r\n]", text, maxsplit=1)[0])))


def first_rows(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """A sample, and the line where each row starts and the last one ends. The text may stop inside a cell."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    rows, lines = [], [0]
    for cells in islice(reader, SAMPLE_ROWS):
        rows.append(cells)
        lines.append(reader.line_num)
    return rows, lines


def find_header(source: Source, is_header: Callable[[list[str]], bool]) -> Header | None:
    separator = guess_separator(source.head, lambda cells: 2 * is_header(cells))
    lines = re.split(r"\r\n?|\n", source.head, maxsplit=MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    for number, line in enumerate(lines):
        if is_header(cells := split_line(line, separator)):
            return Header(cells, separator, first_line(source.head), number)
    return None


def read_rows(source: Source, header: Header, starts_row: Callable[[list[str]], bool]) -> Iterator[Row]:
    """Every row but the header.

    An unclosed quote would swallow the rows after it. `starts_row` tells those from more lines of the cell.
    """
    lines = islice(source.lines(), header.first_line, None)
    number = 0
    titles = list(islice(lines, header.line - header.first_line))
    for number, cells in enumerate(csv.reader(titles, delimiter=header.separator), 1):
        yield Row(number, cells, above_header=True)
    if list(islice(lines, header.height)):
        number += 1
    feed = _Feed(lines)
    parse = partial(csv.reader, delimiter=header.separator, skipinitialspace=True, strict=True)
    reader = parse(feed)
    line = header.line + header.height + 1
    while True:
        number += 1
        feed.taken.clear()
        try:
            row = Row(number, next(reader), False, False, "".join(feed.taken), line)
            line += len(feed.taken)
        except StopIteration:
            return
        except csv.Error:
            text = _take_broken_row(feed, header, starts_row)
            row = Row(number, text.split(header.separator), is_broken=True, text=text, line=line)
            line += text.count("\n") + 1
            # The old reader may have met the end of the file, before lines were handed back.
            reader = parse(feed)
        yield row


class _Feed:
    """Lines for csv.reader that can be handed back once it has choked on them."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self.waiting: deque[str] = deque()
        self.taken: list[str] = []

    def __iter__(self) -> Iterator[str]:
        waiting, take, lines = self.waiting, self.taken.append, self._lines
        while (line := waiting.popleft() if waiting else next(lines, None)) is not None:
            take(line)
            yield line


def _take_broken_row(feed: _Feed, header: Header, starts_row: Callable[[list[str]], bool]) -> str:
    first, *rest = feed.taken
    feed.waiting.extendleft(reversed(rest))
    lines = [first]
    for line in feed:
        if starts_row(split_line(line, header.separator)):
            feed.waiting.appendleft(line)
            break
        lines.append(line)
    # Blank rows that follow are rows of their own.
    while len(lines) > 1 and not lines[-1].replace(header.separator, "").strip():
        feed.waiting.appendleft(lines.pop())
    return "".join(lines).removesuffix("\n")


def id_of_broken_row(row: Row, width: int, id_at: int, text_at: int) -> str:
    """A skipped row still starts its conversation. The id is counted from the end that the text is not at."""
    place = id_at if id_at < text_at else len(row.cells) - width + id_at
    is_there = id_at <= place < len(row.cells)
    return row.cells[place].strip().strip('"') if is_there else ""


def split_line(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except (csv.Error, ValueError):
        return []
