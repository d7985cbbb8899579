"""Reads the `item,worker,label` CSV that `agreement` and `consensus` take."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import click

from datasets.formats.files import csv_reader
from datasets.formats.files.source import Source
from datasets.formats.records import UnreadableFile
from turnmark.commands.files import regular_file

COLUMNS = ("item", "worker", "label")
# How R, Python, pandas, SQL and Excel write a missing value.
MISSING = frozenset({"na", "n/a", "#n/a", "nan", "none", "null", "<na>", "\\n"})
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


def read_ratings_file(file: str, *, numeric: bool = False, encoding: str = "") -> RatingsFile:
    """`-` is standard input. Rows that are left out are reported on standard error."""
    found = RatingsFile("standard input" if str(file) == "-" else str(file))
    try:
        with regular_file(str(file)) as path:
            source = Source(path, found.name, options={"encoding": encoding})
            _collect(found, _rows(source), numeric)
            for note in source.encoding_notes():
                click.echo(f"{found.name}: line {note.line}: {note.message}", err=True)
                click.echo(f"{found.name}: line {note.line}: {source.encoding.sample}", err=True)
        if numeric:
            found.numbers = _numbers(found)
    except UnreadableFile as error:
        raise click.ClickException(f"{found.name}: {error}") from None
    _report(found, found.blank_lines, "no label", "Left out.")
    _report(found, found.repeated_lines, "an item and worker seen before", "The last answer stands.")
    _report_spellings(found, "item", found.items)
    _report_spellings(found, "worker", found.workers)
    if not numeric:
        _join_cases(found)
        _report_spellings(found, "label", found.labels)
        _report_missing_words(found)
    return found


def _names(cells: list[str]) -> list[str]:
    return [cell.strip('" \xa0\t').lower() for cell in cells]


def _lacking(cells: list[str]) -> list[str]:
    return [name for name in COLUMNS if name not in _names(cells)]


def _header(source: Source) -> csv_reader.Header:
    # Unlike `head`, this names what a binary file is.
    text = source.start(1 << 16)
    if not text.strip():
        raise UnreadableFile("The file is empty. It needs the header item,worker,label and a row an answer.")
    if header := csv_reader.find_header(source, lambda cells: not _lacking(cells)):
        for name in (*COLUMNS, "conversation"):
            if _names(header.cells).count(name) > 1:
                raise UnreadableFile(f"line {header.line + 1}: Two columns are named {name}. Rename one.")
        return header
    rows, _ = csv_reader.first_rows(text, csv_reader.guess_separator(text))
    lacking = min(map(_lacking, rows[: csv_reader.MAX_TITLE_LINES]), key=len) or COLUMNS
    raise UnreadableFile(
        f"The header must name the columns item,worker,label. Missing: {', '.join(lacking)}."
    )


def _rows(source: Source) -> Iterator[tuple[int, list[str]]]:
    """The line, then the item, worker, label and, if there is such a column, conversation."""
    header = _header(source)
    names = _names(header.cells)
    places = [names.index(name) for name in (*COLUMNS, "conversation") if name in names]
    for row in csv_reader.read_rows(source, header, lambda cells: True):
        cells = [cell.strip() for cell in row.cells]
        if row.above_header or not any(cells):
            continue
        if row.is_broken:
            raise UnreadableFile(f"line {row.line}: {csv_reader.BROKEN_QUOTES}")
        if any(cells[len(names) :]) or (len(cells) < len(names) and len(cells) != places[2]):
            raise UnreadableFile(
                f"line {row.line}: The header has {len(names)} cells, but this row has {len(cells)}. "
                "A cell that holds the separator needs quotation marks."
            )
        answer = [_normal(cells[place]) if place < len(cells) else "" for place in places]
        if "\n" in "".join(answer):
            raise UnreadableFile(f"line {row.line}: A cell has a line break or an unclosed quotation mark.")
        if tuple(_names(answer[:3])) != COLUMNS:
            yield row.line, answer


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


def _join_cases(found: RatingsFile) -> None:
    """`Good` and `good` are one label. The commoner spelling stands, whatever the order of the rows."""
    counts = Counter(found.labels)
    usual = {label.casefold(): label for label in sorted(counts, key=lambda label: (counts[label], label))}
    lines = sorted(
        line for label, line in _first_lines(found, found.labels).items() if label != usual[label.casefold()]
    )
    found.labels = [usual[label.casefold()] for label in found.labels]
    _report(found, lines, "a label that differs from another only in letter case", "The two count as one.")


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
