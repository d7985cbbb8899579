"""Shapes, words and scales. Colours are attributes, for files, and classes let a page change them."""

import colorsys
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from html import escape

from annotation.reports.charts.numbers import has_turns, number_in, written, written_count, written_interval
from annotation.reports.document import Cell, Table

# The address of the turns behind a row's cell.
Linker = Callable[[int, int], str]

# Okabe and Ito's colours and Tol's indigo, which stay apart under the common kinds of colour blindness.
SERIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b6b6b", "#332288")
INKS = {"ink": "#1c2322", "soft": "#566160", "grid": "#dcdeda"}
SIZE = 13
LINE = 15
MOST_LINES = 20
# A page is drawn in the reader's font, and DejaVu Sans is this much wider than `width_of` allows.
WIDEST_FONT = 1.12
_MARKERS = (
    "m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
    "m-4-4h8v8h-8z",
    "m0-5.5l5.5 9.5h-11z",
    "m0-5.5l5.5 5.5-5.5 5.5-5.5-5.5z",
    "m0 5.5l5.5-9.5h-11z",
)
_NOT_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


def escaped(text: str) -> str:
    return escape(_NOT_XML.sub(" ", text))


def width_of(text: str, size: float = SIZE) -> float:
    """A little more than it takes in the usual sans-serif fonts."""

    def ems(letter: str) -> float:
        if letter in " .,:;'!|()[]ijlftrI-":
            return 0.33
        if letter in "mwMW%@…" or unicodedata.east_asian_width(letter) in "WF":
            return 1 if letter > "\x7f" else 0.9
        return 0.7 if letter.isupper() else 0.58

    return size * sum(map(ems, text))


def wrapped(text: str, room: float, most: int = MOST_LINES, size: float = SIZE) -> list[str]:
    """A word too long for a line is broken. What does not fit in `most` lines is cut short."""
    lines, used = [""], 0.0
    for word in text[: 300 * most].split():
        if lines[-1] and len(lines) < most and used + width_of(f" {word}", size) > room:
            lines.append("")
            used = 0
        for letter in f" {word}" if lines[-1] else word:
            if lines[-1] and used + width_of(letter, size) > room:
                if len(lines) == most:
                    while len(lines[-1]) > 1 and width_of(f"{lines[-1]}…", size) > room:
                        lines[-1] = lines[-1][:-1]
                    return [*lines[:-1], f"{lines[-1].rstrip()}…"]
                lines.append("")
                used = 0
            lines[-1] += letter
            used += width_of(letter, size)
    return lines


@dataclass(frozen=True)
class Scale:
    """Round ticks that take in zero, every value and every interval."""

    ticks: list[float]
    kind: str

    @classmethod
    def of(cls, cells: Sequence[Cell], kind: str, steps: int) -> "Scale":
        ends = [end for cell in cells for end in (number_in(cell), *(cell.interval or ())) if end is not None]
        low, high = min([0, *ends]), max([0, *ends])
        high = high if high > low else 1
        rough = max((high - low) / steps, 1 if kind == "count" else 0)
        power = 10 ** math.floor(math.log10(rough))
        step = next(each * power for each in (1, 2, 5, 10) if each * power >= rough * 0.999)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls([round(index * step, 12) for index in range(first, last + 1)], kind)

    def at(self, value: float, start: float, end: float) -> float:
        return start + (end - start) * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def label(self, tick: float) -> str:
        return f"{tick * 100:g}%" if self.kind == "share" else f"{tick:,.10g}"


@dataclass
class Canvas:
    table: Table
    width: float
    link: Linker | None = None
    height: float = 0
    parts: list[str] = field(default_factory=list)

    def text(
        self, x: float, y: float, lines: str | list[str], anchor: str = "start", ink: str = "ink", **more: str
    ) -> None:
        """Centred on `y`."""
        lines = [lines] if isinstance(lines, str) else lines
        attributes = {"class": ink, "fill": INKS.get(ink, ""), "text_anchor": anchor} | more
        for index, line in enumerate(lines):
            base = y + 4.5 + LINE * (index - (len(lines) - 1) / 2)
            self.parts.append(
                f'<text x="{x:.1f}" y="{base:.1f}"{_written(attributes)}>{escaped(line)}</text>'
            )

    def path(self, steps: str, **attributes: str) -> None:
        self.parts.append(f'<path d="{steps}"{_written(attributes)}/>')

    def rule(self, steps: str, ink: str = "grid") -> None:
        self.path(steps, fill="none", stroke=INKS[ink], **{"class": f"rule-{ink}"})

    def box(self, x: float, y: float, width: float, height: float, **attributes: str) -> None:
        self.path(f"M{x:.1f} {y:.1f}h{width:.1f}v{height:.1f}h{-width:.1f}z", **attributes)

    def marker(self, x: float, y: float, series: int) -> None:
        self.path(f"M{x:.1f} {y:.1f}{_MARKERS[series % len(_MARKERS)]}", **paint(series))

    def legend(self, titles: dict[int, str], *, has_markers: bool = False) -> None:
        x, y = 0.0, self.height + 10
        for series, title in titles.items():
            words = wrapped(title, self.width - 24, 1)[0]
            if x and x + 18 + width_of(words) > self.width:
                x, y = 0, y + 20
            if has_markers:
                self.marker(x + 6, y, series)
            else:
                self.box(x, y - 6, 12, 12, **paint(series))
            self.text(x + 18, y, words)
            x += 34 + width_of(words)
        self.height = y + 18

    @contextmanager
    def mark(self, row: int, column: int, name: str = "") -> Iterator[None]:
        """What is drawn inside tells its figure on hover, and opens its turns. Keyboards use the table."""
        cell, heading = self.table.rows[row].cells[column], self.table.columns[column]
        name = name or f"{self.table.rows[row].title}, {heading.title}"
        figure = written(cell.value, heading.kind)
        words = f"{name}: {figure} {written_interval(cell, heading.kind)} {written_count(cell, heading.kind)}"
        address = self.link(row, column) if self.link and has_turns(cell) else ""
        opening = f'<a href="{escape(address)}" tabindex="-1">' if address else "<g>"
        self.parts.append(f"{opening}<title>{escaped(' '.join(words.split()))}</title>")
        yield
        self.parts.append("</a>" if address else "</g>")


def paint(series: int) -> dict[str, str]:
    return {"class": f"series-{series}", "fill": colour(series)}


def colour(series: int) -> str:
    if series < len(SERIES):
        return SERIES[series]
    # Steps of the golden angle never come back to a hue.
    parts = colorsys.hls_to_rgb(series * 0.381966 % 1, 0.4 + 0.15 * (series % 2), 0.5)
    return "#" + "".join(f"{round(255 * part):02x}" for part in parts)


def _written(attributes: dict[str, str]) -> str:
    return "".join(f' {name.replace("_", "-")}="{value}"' for name, value in attributes.items())
