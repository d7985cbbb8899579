"""Pchatbot (Qian et al. 2021): a post and one response a line. A persona is a responder's history."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from datasets.formats.files.csv_reader import guess_separator, split_line
from datasets.formats.files.source import Source
from datasets.formats.records import Candidate, Note, UnreadableFile

MAX_HISTORY = 10
MAX_HISTORY_LINE = 500

_TIME = re.compile(r"[0-9]{8,13}")
_USER = re.compile(r"[0-9A-Za-z_-]{1,64}")
_WITH_THOUSANDS = re.compile(r"[0-9]{1,3}([,.\s][0-9]{3})+")
# The published sample has such a line after every record.
_FILLER = re.compile(r"[\s,;|\"]*([0-9][\s,;|\"]*){0,2}")


class _Exchange(NamedTuple):
    post: str
    post_time: str
    response: str
    responder: str
    response_time: str


def recognises(source: Source) -> bool:
    return _separator(source) is not None


def read(source: Source) -> Iterator[Candidate | Note]:
    yield from source.encoding_notes()
    separator = _separator(source)
    if separator is None:
        raise UnreadableFile("The first lines do not have Pchatbot's six columns, without a header.")
    # The set has millions of responders. SQLite spills a nameless database to a file that nobody can open.
    with closing(sqlite3.connect("")) as history:
        history.execute(
            "CREATE TABLE reply (responder, line, text, PRIMARY KEY (responder, line)) WITHOUT ROWID"
        )
        history.executemany(
            "INSERT INTO reply VALUES (?, ?, ?)",
            (
                (exchange.responder, number, exchange.response.encode(errors="surrogatepass"))
                for number, exchange in _exchanges(source, separator, half=0)
                if exchange and len(exchange.response) <= MAX_HISTORY_LINE
            ),
        )
        position = 0
        for number, exchange in _exchanges(source, separator, half=1):
            # A title above the records takes no number.
            position += bool(exchange or position)
            if exchange is None:
                message = (
                    "The line does not have six columns: a post and a response, each with its id and time."
                )
                yield Note(number, "skipped", message)
                continue
            rows = history.execute(
                "SELECT text FROM reply WHERE responder = ? AND line != ? ORDER BY line LIMIT ?",
                (exchange.responder, number, 2 * MAX_HISTORY),
            )
            others = dict.fromkeys(text.decode(errors="surrogatepass") for (text,) in rows)
            others.pop(exchange.response, None)
            yield Candidate(number, position, _conversation(exchange, list(others)[:MAX_HISTORY]))


def _conversation(exchange: _Exchange, history: list[str]) -> dict[str, object]:
    """The poster's id names a real person and serves no purpose here, so it is not kept."""
    turns = (
        ("user", "Poster", exchange.post, exchange.post_time),
        ("assistant", "Responder", exchange.response, exchange.response_time),
    )
    return {
        "contributor": {"id": exchange.responder, "answers": []},
        "personas": [
            {"speaker": "Responder", "kind": "persona", "explicit": False, "lines": history, "attributes": {}}
        ],
        # The times have no known epoch.
        "turns": [
            {"role": role, "text": text, "speaker": speaker, "meta": {"order": int(time)}}
            for role, speaker, text, time in turns
        ],
    }


def _exchanges(source: Source, separator: str, *, half: int) -> Iterator[tuple[int, _Exchange | None]]:
    """Each of the two passes over the file is half of the progress."""
    report = source.on_progress
    if report:
        source.on_progress = lambda done, total: report((half * total + done) // 2, total)
    try:
        for number, line in enumerate(source.lines(), 1):
            if not _FILLER.fullmatch(line):
                yield number, _exchange(_cells(line, separator))
    finally:
        source.on_progress = report


def _separator(source: Source) -> str | None:
    lines = [line for line in source.head.splitlines()[:40] if not _FILLER.fullmatch(line)]
    separator = guess_separator("\n".join(lines), lambda cells: 6 * bool(_exchange(cells)))
    rows = [_cells(line, separator) for line in lines]
    fits = [_exchange(cells) is not None for cells in rows]
    if True not in fits or sum(fits) * 2 < sum(separator in line for line in lines):
        return None
    return None if any(map(_is_header, rows[: fits.index(True)])) else separator


def _exchange(cells: list[str]) -> _Exchange | None:
    cells = [cell.strip() for cell in cells]
    if len(cells) < 6 or any(cells[6:]):
        return None
    exchange = _Exchange(cells[0], _digits(cells[2]), cells[3], _digits(cells[4]), _digits(cells[5]))
    has_times = _TIME.fullmatch(exchange.post_time) and _TIME.fullmatch(exchange.response_time)
    has_texts = exchange.post and exchange.response
    return exchange if has_times and has_texts and _USER.fullmatch(exchange.responder) else None


def _is_header(cells: list[str]) -> bool:
    """A table that names its columns is read by those names."""
    return len(cells) >= 6 and all(cell and not cell[0].isdigit() for cell in cells[:6])


def _digits(cell: str) -> str:
    """A whole number as it was before a spreadsheet dressed it up."""
    return re.sub(r"\D", "", cell) if _WITH_THOUSANDS.fullmatch(cell) else cell.removesuffix(".0")


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip("\r\n")
    cells = line.split(separator)
    # The original quotes nothing, so there a quotation mark is part of the text.
    if '"' in line and (separator != "\t" or cells[-1].endswith('"')):
        cells = split_line(line, separator)
    return [cell.strip() for cell in cells]
