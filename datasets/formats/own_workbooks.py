"""Turnmark's own Excel export, read back into the conversations that it came from."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from datasets.formats.files.cell_formats import DAMAGE
from datasets.formats.files.source import Source
from datasets.formats.files.workbooks import Workbook
from datasets.formats.own_corpora import from_tables
from datasets.formats.records import BadRecord, Candidate, Note, UnreadableFile
from datasets.formats.structured import Object, as_key, convert_each, rest
from datasets.formats.writers.excel import CONVERSATIONS, TURNS
from datasets.formats.writers.rows import ANSWERS, RESOLVED, as_text
from datasets.formats.writers.xlsx import CUT_SHORT, LONG_TEXT

_COLUMNS = {
    "Answers": ANSWERS,
    "Resolved": RESOLVED,
    "Turns": TURNS,
    "Conversations": CONVERSATIONS,
    "Long text": LONG_TEXT,
}
_PLACE = ("conversation", "turn", "split")


def recognises(source: Source) -> bool:
    """By the sheets' names first, since a workbook is slow to load."""
    if not source.first_bytes.startswith(b"PK"):
        return False
    with suppress(KeyError, *DAMAGE), zipfile.ZipFile(source.path) as archive:
        with archive.open("xl/workbook.xml") as part:
            tabs = part.read(1 << 16)
        if all(b'name="%s"' % name in tabs for name in (b"Turns", b"Conversations")):
            book = Workbook(source)
            return "Turns" in book.sheets and set(TURNS).issubset(next(book.values("Turns"), ()))
    return False


def read(source: Source) -> Iterator[Candidate | Note]:
    sheets = _Sheets(Workbook(source))
    heads, turns = list(sheets.rows("Conversations")), _by_id(sheets.rows("Turns"))
    labels = [_by_id(sheets.rows(name)) for name in ("Answers", "Resolved")]
    to_come = {id: len(rows) for id, rows in _by_id(iter(heads)).items()}

    def conversation(head: Object) -> Iterator[Object | str]:
        id = as_key(head["conversation"])
        to_come[id] -= 1
        own = _take_turns(turns[id], head["turns"], is_last=not to_come[id])
        if to_come[id]:
            yield "Conversations share an id, so their labels were told apart by their order and their text."
        texts = {row["turn"]: row["text"] for row in own}
        given = [row for table in labels for row in _take_labels(table[id], texts, is_last=not to_come[id])]
        said = [rest(row, _PLACE) | {"text": row["text"] or ""} for row in own]
        data = rest(head, ("conversation",)) | {"id": id, "turns": said}
        yield from_tables(data, [row | _typed(row["value"]) for row in given])

    yield from convert_each((Candidate(at + 1, at, head) for at, head in enumerate(heads, 1)), conversation)
    if any(rows and id not in to_come for table in (turns, *labels) for id, rows in table.items()):
        yield Note(0, "skipped", "Rows whose conversation is not in the sheet Conversations were left out.")
    if others := [str(at) for at, name in enumerate(sheets.book.sheets, 1) if name not in sheets.known]:
        yield Note(0, "skipped", f"Sheets that are not the export's own were left out: {', '.join(others)}.")


class _Sheets:
    def __init__(self, book: Workbook) -> None:
        self.book, self.known = book, {"About"}
        self._long: dict[str, str] = defaultdict(str)
        for row in sorted(self.rows("Long text"), key=lambda row: str(row["part"]).zfill(9)):
            self._long[str(row["number"])] += str(row["text"])

    def rows(self, name: str) -> Iterator[Object]:
        # A full sheet goes on in one with a number after its name.
        for page in [each for each in self.book.sheets if re.fullmatch(rf"{name}( \d+)?", each)]:
            self.known.add(page)
            rows = self.book.values(page)
            titles = [str(title) for title in next(rows, ())]
            if missing := [title for title in _COLUMNS[name] if title not in titles]:
                raise UnreadableFile(f"The export's sheet {page} has lost its column “{missing[0]}”.")
            for cells in rows:
                if any(cell != "" for cell in cells):
                    yield dict(zip(titles, map(self._value, cells), strict=True))

    def _value(self, cell: Any) -> Any:
        if isinstance(cell, float):
            return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
        if isinstance(cell, int):
            return cell
        if not (cut := CUT_SHORT.fullmatch(text := str(cell))):
            return text or None
        if not (whole := self._long[cut[2]]).startswith(cut[1]):
            raise UnreadableFile(f"The export's sheet Long text has lost the text with the number {cut[2]}.")
        return whole


def _by_id(rows: Iterator[Object]) -> dict[str | None, list[Object]]:
    found = defaultdict(list)
    for row in rows:
        found[as_key(row["conversation"])].append(row)
    return found


def _take_turns(rows: list[Object], count: Any, *, is_last: bool) -> list[Object]:
    """A sheet may have been sorted since. With a turn gone, labels would land on the wrong ones."""
    own = rows[: None if is_last or type(count) is not int else count]
    del rows[: len(own)]
    by_number = {row["turn"]: row for row in own}
    if len(own) != count or by_number.keys() != set(range(count)):
        raise BadRecord("The sheet Turns does not have each of the conversation's turns once")
    return [by_number[number] for number in range(count)]


def _take_labels(rows: list[Object], texts: dict[Any, Any], *, is_last: bool) -> list[Object]:
    others = (at for at, row in enumerate(rows) if not is_last and texts.get(row["turn"]) != row["text"])
    own = rows[: next(others, None)]
    del rows[: len(own)]
    return own


def _typed(value: Any) -> Object:
    """No column gives the type, so text is a list or an object only if spelt as the export spells one."""
    with suppress(orjson.JSONDecodeError):
        if isinstance(value, str) and value.startswith(("[", "{")) and as_text(orjson.loads(value)) == value:
            return {"value_type": "json"}
    return {"value_type": "text", "value": "" if value is None else value}
