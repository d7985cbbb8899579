"""Delimited text as people save it: any common separator, titles above the header, broken quotes."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from datasets.formats.source import Source

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 100

SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)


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
    # The quotes did not pair up, so the cells are a guess that the reader must check.
    mended: bool = False
    above_header: bool = False
    # The row as the file has it.
    text: str = ""


def column_key(title: str) -> str:
    """`User Motive `, `user_motive` and `USERMOTIVE` are one column."""
    return re.sub(r"[\W_]+", "", title).casefold()


def column_letter(index: int) -> str:
    return (column_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def find_header(source: Source, is_header: Callable[[list[str]], bool]) -> Header | None:
    lines = re.split(r"\r\n|\r|\n", source.head, maxsplit=MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    declared = SEPARATOR_LINE.fullmatch(lines[0])
    separators = (declared[1] if declared else "") + SEPARATORS
    for number, line in enumerate(lines):
        for separator in separators:
            if is_header(cells := split_line(line, separator)):
                return Header(cells, separator, first_line=1 if declared else 0, line=number)
    return None


def read_rows(source: Source, header: Header, starts_row: Callable[[list[str]], bool]) -> Iterator[Row]:
    """Every row but the header.

    An unclosed quote would swallow the rows after it. `starts_row` tells those from more lines of the cell.
    """
    csv.field_size_limit(2**31 - 1)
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
    while True:
        number += 1
        feed.taken.clear()
        try:
            row = Row(number, next(reader), False, False, "".join(feed.taken))
        except StopIteration:
            return
        except csv.Error:
            text = _take_broken_row(feed, header, starts_row)
            row = Row(number, _mend(text, header), mended=True, text=text)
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


def _mend(text: str, header: Header) -> list[str]:
    """Takes sound cells off both ends of a row. What is left is the cell with the broken quotes."""
    separator = re.escape(header.separator)
    sound = rf'(?: *"[^"\n{separator}]*" *|[^"\n{separator}]*)'
    before: list[str] = []
    after: list[str] = []
    while match := re.match(f"({sound}){separator}", text):
        before.append(match[1])
        text = text[match.end() :]
    while len(before) + len(after) + 1 < len(header.cells):
        rest, found, last = text.rpartition(header.separator)
        if not found or not re.fullmatch(sound, last):
            break
        after.insert(0, last)
        text = rest
    return [_unquote(cell) for cell in (*before, text, *after)]


def _unquote(cell: str) -> str:
    cell = cell.strip(" ")
    if not cell.startswith('"'):
        return cell
    # A last quote closes the cell only if it has no partner inside.
    inner = cell[1:]
    return (inner.removesuffix('"') if inner.count('"') % 2 else inner).replace('""', '"')


def split_line(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except (csv.Error, ValueError):
        return []
