"""A layout is a list of pieces: our own tags, and runs of the source given by their offsets.

Only `write` puts a chat's characters into HTML, and it copies them from the source. What lies between two
runs (Markdown's own marks) goes into an empty element's `data-src`. So reading the text nodes and the
`data-src` attributes in order gives back the source, which is how the browser finds offsets and the raw view.
"""

from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

from datasets.formats.storable_text import storable

Run = tuple[int, int]
Piece = str | Run


class Chip(NamedTuple):
    start: int
    end: int
    label: str


class Inexact(Exception):
    """A layout would misplace or lose some of the source."""


def as_text(text: str) -> str:
    # An HTML parser drops NUL and the CR of a CRLF, and either would shift every later offset.
    html = storable(escape(text, quote=False))
    if "\r" in html:
        html = html.replace("\r\n", "&#13;\n").replace("\r", '<br data-src="&#13;">')
    return html


def as_attribute(text: str) -> str:
    return escape(text).replace("\r", "&#13;")


def write(source: str, pieces: Iterable[Piece], chips: Sequence[Chip], marked: Sequence[Run] = ()) -> str:
    """`chips` and `marked` are each in order and do not overlap."""
    html: list[str] = []
    done = next_chip = next_mark = 0
    for piece in pieces:
        if isinstance(piece, str):
            html.append(piece)
            continue
        start, end = piece
        if done < start:
            html.append(_unshown(source[done:start]))
            done = start
        while done < end:
            while next_mark < len(marked) and marked[next_mark][1] <= done:
                next_mark += 1
            stop, is_marked = end, False
            if next_mark < len(marked):
                is_marked = marked[next_mark][0] <= done
                stop = min(end, marked[next_mark][is_marked])
            if next_chip < len(chips) and chips[next_chip].start <= done:
                chip = chips[next_chip]
                next_chip += 1
                stop = chip.end
                token = as_attribute(source[done:stop])
                part = f'<bdi class="mask" data-src="{token}">{escape(chip.label)}</bdi>'
            else:
                if next_chip < len(chips):
                    stop = min(stop, chips[next_chip].start)
                part = _shown(source, done, stop)
            html.append(f"<mark>{part}</mark>" if is_marked else part)
            done = stop
    if done < len(source):
        html.append(_unshown(source[done:]))
    return "".join(html)


def _shown(source: str, start: int, end: int) -> str:
    if source.startswith("\r\n", end - 1):
        # Cut off from its LF, the CR would pass for a line break of its own.
        return as_text(source[start : end - 1]) + "&#13;"
    return as_text(source[start:end])


def _unshown(text: str) -> str:
    return f'<span data-src="{as_attribute(text)}"></span>'
