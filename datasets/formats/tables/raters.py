"""Rows that repeat one chat for each rater are one conversation with an annotation from each."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from statistics import median_high
from typing import Any

from datasets.formats.column_names import RATERS, title_key
from datasets.formats.records import Note
from datasets.formats.tables.files import Table
from datasets.formats.tables.plan import TablePlan

NumberedCells = tuple[int, list[str]]

SCHEME = "table"
# Of so many different rows, the cells are remembered to see which columns differ between raters.
_COMPARED_ROWS = 20_000
# Columns that describe the rater or the act of rating, and so are no answers.
_ABOUT_RATING = re.compile(
    rf"(?:{'|'.join(RATERS)}|worker)(?!label|rating|score|answer|comment).*|(?:uu|row|assignment|rating)?id"
    r"|index|unnamed\d+|age|gender|date|time|.*(?:timestamp|timems|seconds|duration|createdat|updatedat)"
)
_ANSWER = re.compile(r".*(?:rating|score)|label")


@dataclass
class Raters:
    # The place of the rater's id, of the chat's text, and of what tells equal texts apart.
    at: int
    said: list[int]
    order_at: int | None
    # Each row is a whole chat, and so is known by its text.
    by_text: bool = False
    # Each row has all the turns before it, so the same row again is no further turn.
    is_whole: bool = False
    # The id column numbers ratings, not chats.
    ids_are_of_rows: bool = False
    answers: list[int] = field(default_factory=list)
    about: list[int] = field(default_factory=list)
    # Columns that differ between one rater's rows for the same text, as a person's id does beside a greeting.
    unsteady: set[int] = field(default_factory=set)

    def text_key(self, cells: list[str]) -> str:
        text = "\0".join(" ".join(cells[place].split()) for place in self.said)
        return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:24]


def find_raters(table: Table, plan: TablePlan) -> Raters | None:
    """None unless some chat is there for more than one rater."""
    places, id_at = plan.places, plan.places.get("conversation")
    if "rater" not in places or (plan.layout == "turn" and id_at is None):
        return None
    said = [
        places[part] for part in ("role", "text", "history", "prompt", "reply", "system") if part in places
    ]
    said += [*plan.earlier, *chain(*plan.later)]
    raters = Raters(places["rater"], said, places.get("order"))
    width, id_of, id, rater = len(table.columns), plan.id_reader(), "", ""
    first: dict[str, tuple[str, str, list[int]]] = {}
    pairs: dict[int, int] = {}
    varying: set[int] = set()
    same_text = same_id = False
    for row in table.rows():
        if isinstance(row, Note) or row.above_header or row.cells == table.titles:
            continue
        cells = (row.cells + [""] * width)[:width]
        if not any(cells[place].strip() for place in said):
            continue
        id, rater, text = id_of(cells) or id, cells[raters.at].strip() or rater, raters.text_key(cells)
        repeats = pairs.setdefault(hash((id, text)), hash(rater)) != hash(rater)
        if repeats and not same_id:
            # From here on, equal texts under different ids are different chats.
            same_id, varying = True, set()
        if len(first) < _COMPARED_ROWS or text in first:
            hashes = [hash(cell.strip()) for cell in cells]
            its_id, its_rater, its_hashes = first.setdefault(text, (id, rater, hashes))
            if rater != its_rater and (id == its_id or not same_id):
                same_text = True
                varying |= {place for place in range(width) if hashes[place] != its_hashes[place]}
            elif (id, rater) == (its_id, its_rater):
                raters.unsteady |= {place for place in range(width) if hashes[place] != its_hashes[place]}
    # Without a shared id, equal texts are one chat only where a row is a whole chat with an id of its own.
    is_row_id = id_at is not None and title_key(table.columns[id_at]) in ("id", "uuid")
    if not same_id and not (same_text and is_row_id and plan.layout != "turn"):
        return None
    raters.ids_are_of_rows = not same_id
    raters.by_text = id_at is None or not same_id or plan.layout == "conversation"
    raters.is_whole = raters.by_text or bool(plan.earlier) or "history" in places
    if raters.by_text:
        raters.order_at = None
    used = {*said, raters.at, raters.order_at, places.get("speaker"), *plan.id_places}
    if raters.order_at in varying:
        # The time of the rating, not of the turn.
        used.discard(raters.order_at)
        raters.order_at = None
    for place, title in enumerate(table.columns[:width]):
        key = title_key(title)
        if place in used or (place == id_at and same_id):
            continue
        is_id = place in (id_at, plan.person_at) or re.search(r"(?i)[\W_](?:id|no|idx|index)$", title)
        if place in varying and (is_id or _ABOUT_RATING.fullmatch(key)):
            raters.about.append(place)
        elif place in varying or (_ANSWER.fullmatch(key) and "gold" not in key):
            raters.answers.append(place)
    return raters


class RatedRows:
    """One conversation's rows: each once, and what every rater put beside it."""

    def __init__(self, raters: Raters, columns: list[str], rows: list[NumberedCells]) -> None:
        self._raters, self._columns = raters, columns
        self.rows: list[NumberedCells] = []
        self.notes: list[Note] = []
        # For each rater: the line of the row that was kept, and their own row.
        self._rated: dict[str, list[tuple[int, list[str]]]] = {}
        kept: dict[tuple[str, int], int] = {}
        seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        counted, rater = [], ""
        for number, cells in rows:
            rater = cells[raters.at].strip() or rater
            key = raters.text_key(cells) + ("" if raters.order_at is None else cells[raters.order_at].strip())
            seen[key][rater] += 1
            counted.append((number, cells, rater, key, seen[key][rater]))
        self.texts_differ = len({frozenset(each) for each in seen.values()}) > 1
        for number, cells, rater, key, count in counted:
            # A chat may say "Yes" twice, but then most of its raters have both rows.
            if count > 1 and (raters.is_whole or count > median_high(seen[key].values())):
                self.notes.append(Note(number, "skipped", "The rater has an earlier row for the same text."))
                continue
            line = kept.setdefault((key, count), number)
            if line == number:
                own = {raters.at, *raters.answers, *raters.about}
                self.rows.append((number, ["" if place in own else cell for place, cell in enumerate(cells)]))
            self._rated.setdefault(rater, []).append((line, cells))

    def annotations(self, lines: list[int], *, of_turns: bool) -> Iterator[dict[str, Any]]:
        """`lines` has each turn's row. A row's answers go to its last turn."""
        turns = {line: index for index, line in enumerate(lines)} if of_turns else {}
        for rater, rows in self._rated.items():
            answers = [
                {"turn": turns.get(line), "question": title, "value": _value(cell)}
                for line, cells in rows
                for title, cell in self._filled(cells, self._raters.answers)
                if line in turns or not of_turns
            ]
            meta = dict(self._filled(rows[0][1], self._raters.about))
            annotation = {"scheme": SCHEME, "annotator": rater, "answers": answers}
            yield annotation | ({"meta": meta} if meta else {})

    def _filled(self, cells: list[str], places: Iterable[int]) -> list[tuple[str, str]]:
        return [(self._columns[place], cell) for place in places if (cell := cells[place].strip())]


def _value(cell: str) -> str | int | float:
    if re.fullmatch(r"-?(?:0|[1-9]\d{0,5})(?:\.\d{1,15})?", cell):
        return int(number) if (number := float(cell)).is_integer() else number
    return cell
