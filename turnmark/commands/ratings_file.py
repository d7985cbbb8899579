"""Reads the `item,worker,label` CSV that `agreement` and `consensus` take."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import click

from datasets.formats.records import UnreadableFile
from datasets.formats.source import Source
from turnmark.commands.files import regular_file

COLUMNS = ("item", "worker", "label")
SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 20
# How R, pandas, SQL and Excel write a missing value.
MISSING = frozenset({"na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"})
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


@dataclass
class RatingsFile:
    """One entry for each answer. `conversations` is empty where the file has no such column."""

    name: str
    items: list[str] = field(default_factory=list)
    workers: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    conversations: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    blank_lines: list[int] = field(default_factory=list)
    repeated_lines: list[int] = field(default_factory=list)
    # Filled only when the labels are read as numbers.
    numbers: list[float] = field(default_factory=list)


def read_ratings_file(file: str, *, numeric: bool = False) -> RatingsFile:
    """`-` is standard input. Rows that are left out are reported on standard error."""
    found = RatingsFile("standard input" if str(file) == "-" else str(file))
    try:
        with regular_file(str(file)) as path:
            source = Source(path, found.name)
            _collect(found, _rows(source), numeric)
            for note in source.encoding_notes():
                click.echo(f"{found.name}: {note.message}", err=True)
        if numeric:
            found.numbers = _numbers(found)
    except UnreadableFile as error:
        raise click.ClickException(f"{found.name}: {error}") from None
    _report(found, found.blank_lines, "no label", "Left out.")
    _report(found, found.repeated_lines, "an item and worker seen before", "The last answer stands.")
    _report_spellings(found, "item", found.items)
    _report_spellings(found, "worker", found.workers)
    if not numeric:
        _report_spellings(found, "label", found.labels)
        _report_missing_words(found)
    return found


def _header(source: Source) -> tuple[int, str, list[str]]:
    """How many lines the header and any titles take, the separator, and the columns' names."""
    first = re.split(r"\r\n?|\n", source.start(1 << 16))[:MAX_TITLE_LINES]
    lacking = list(COLUMNS)
    for number, line in enumerate(first, 1):
        for separator in SEPARATORS:
            names = [name.strip('"\ufeff \xa0\t').lower() for name in line.split(separator)]
            lacking = min(lacking, [name for name in COLUMNS if name not in names], key=len)
            if lacking:
                continue
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            names = [cell.strip("\ufeff \xa0\t").lower() for cell in cells]
            for name in (*COLUMNS, "conversation"):
                if names.count(name) > 1:
                    raise UnreadableFile(f"line {number}: Two columns are named {name}. Rename one.")
            if set(COLUMNS) <= set(names):
                return number, separator, names
            lacking = list(COLUMNS)
    if not "".join(first).strip():
        raise UnreadableFile("The file is empty. It needs the header item,worker,label and a row an answer.")
    raise UnreadableFile(
        f"The header must name the columns item,worker,label. Missing: {', '.join(lacking)}."
    )


def _rows(source: Source) -> Iterator[tuple[int, list[str]]]:
    """The line, then the item, worker, label and, if there is such a column, conversation."""
    above, separator, names = _header(source)
    places = [names.index(name) for name in (*COLUMNS, "conversation") if name in names]
    reader = csv.reader(islice(source.lines(), above, None), delimiter=separator, skipinitialspace=True)
    line, label = above + 1, places[2]
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells[len(names) :]) or (any(cells) and len(cells) < len(names) and len(cells) != label):
                raise UnreadableFile(
                    f"line {line}: The header has {len(names)} cells, but this row has {len(cells)}. "
                    "A cell that holds the separator needs quotation marks."
                )
            if any(cells):
                row = [_normal(cells[place]) if place < len(cells) else "" for place in places]
                if reader.line_num + above > line and any(
                    "\n" in cells[at] for at in places if at < len(cells)
                ):
                    raise UnreadableFile(
                        f"line {line}: A cell has a line break or an unclosed quotation mark."
                    )
                # Files that were joined end to end repeat their header.
                if (row[0].lstrip("\ufeff").lower(), row[1].lower(), row[2].lower()) != COLUMNS:
                    yield line, row
            line = above + reader.line_num + 1
    except csv.Error:
        raise UnreadableFile(f"line {line}: The row is not valid CSV. Check its quotation marks.") from None


def _normal(cell: str) -> str:
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell)


def _collect(found: RatingsFile, rows: Iterator[tuple[int, list[str]]], numeric: bool) -> None:
    seen: dict[tuple[str, str], int] = {}
    homes: dict[str, str] = {}
    for line, row in rows:
        item, worker, label = row[:3]
        if not label or (numeric and label.lower() in MISSING):
            found.blank_lines.append(line)
            continue
        if not all(row):
            raise UnreadableFile(f"line {line}: The {(*COLUMNS, 'conversation')[row.index('')]} is blank.")
        if len(row) > 3 and homes.setdefault(item, row[3]) != row[3]:
            raise UnreadableFile(
                f"line {line}: This item is in another conversation further up. Give each turn its own item."
            )
        place = seen.setdefault((item, worker), len(seen))
        if place < len(found.items):
            found.repeated_lines.append(line)
            found.labels[place], found.lines[place] = label, line
            continue
        found.items.append(item)
        found.workers.append(worker)
        found.labels.append(label)
        found.lines.append(line)
        found.conversations += row[3:]


def _number(label: str) -> float | None:
    label = label.replace("−", "-")
    return float(label) if _NUMBER.fullmatch(label) and math.isfinite(float(label)) else None


def _numbers(found: RatingsFile) -> list[float]:
    numbers = {}
    for label in dict.fromkeys(found.labels):
        if (number := _number(label)) is None:
            raise UnreadableFile(
                f"line {found.lines[found.labels.index(label)]}: The label is not a number such as 3 or 2.5. "
                "Write it so, with no unit or comma, or use --level nominal."
            )
        numbers[label] = number
    return [numbers[label] for label in found.labels]


def _report(found: RatingsFile, lines: list[int], fault: str, outcome: str) -> None:
    if lines:
        place = ", ".join(map(str, lines[:5])) + (f" and {len(lines) - 5:,} more" if len(lines) > 5 else "")
        click.echo(f"{found.name}: line{'s' * (len(lines) > 1)} {place}: {fault}. {outcome}", err=True)


def _report_spellings(found: RatingsFile, column: str, cells: list[str]) -> None:
    """Cells are text, so `Ann` and `ann`, or `1` and `1.0`, differ, which may not be what was meant."""
    spellings: dict[str, list[int]] = {}
    for cell, line in _first_lines(found, cells).items():
        key = unicodedata.normalize("NFKC", cell).casefold().rstrip(".")
        # An item such as 4.10 may well be a conversation and a turn.
        number = _number(key) if column == "label" else None
        spellings.setdefault(key if number is None else str(number), []).append(line)
    respelt = sorted(line for lines in spellings.values() for line in sorted(lines)[1:])
    _report(found, respelt, f"another spelling of an earlier {column}", f"It counts as a different {column}.")


def _report_missing_words(found: RatingsFile) -> None:
    lines = sorted(
        line for cell, line in _first_lines(found, found.labels).items() if cell.lower() in MISSING
    )
    _report(found, lines, "a label that looks like a missing value", "It counts; blank it to leave it out.")


def _first_lines(found: RatingsFile, cells: list[str]) -> dict[str, int]:
    return dict(zip(reversed(cells), reversed(found.lines), strict=True))
