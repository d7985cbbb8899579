"""Finds a column under whose values a table's conversation numbers seem to start again."""

import re
from collections import Counter
from itertools import chain

from datasets.formats.column_names import title_key
from datasets.formats.people import person_id
from datasets.formats.speakers import known_role
from datasets.formats.tables.plan import SMALL_ID, TablePlan
from datasets.formats.tables.raters import Raters

_MAX_PARTS = 10_000
_MAX_COLUMNS = 50
_CODE = re.compile(r"[^\W\d]{1,12}[ _-]?\d{1,6}")
_TIME_OR_TEXT = re.compile(r"\d:\d\d|^\d{10}|[?!\n]|(?:\S+ ){4}|.{61}")
# Titles of what is known to change in the course of one chat.
_WITHIN_A_CHAT = re.compile(
    "task|topic|theme|phase|stage|step|part(?!i|n)|section|block|trial|round|turn|exchange|message|question|item"
    "|model|rating|score|label|tag|code[sd]$|intent|act$|emotion|sentiment|mood|categor|type|status|lang"
    "|feedback|day|date|time|latency|tokens|request|trace|pair"
)


class _Column:
    """The parts into which one column's values cut the conversations."""

    def __init__(self) -> None:
        self.parts: dict[tuple[str, str], set[str]] = {}
        self.last = ("", "")
        self.runs = 0
        # Each part's last speaker or turn number, and how often the part's next row had the same.
        self.steps: dict[tuple[str, str], str] = {}
        self.repeats = 0


class RepeatedIds:
    """Takes every row, since the first person's rows may fill the sample."""

    def __init__(self, plan: TablePlan, titles: list[str], raters: Raters | None) -> None:
        self._plan, self._titles, self._raters = plan, titles, raters
        self._id_at = plan.places.get("conversation", 0)
        used = {place for part, place in plan.places.items() if part not in ("speaker", "rater")}
        used |= {*plan.id_places, *plan.earlier, *chain(*plan.later)}
        if raters:
            used |= {raters.at, *raters.about, *set(raters.answers) - raters.unsteady}
        free = [place for place in range(len(titles)) if place not in used and place != plan.person_at]
        has_id = "conversation" in plan.places and not (raters and raters.by_text)
        self._columns = {place: _Column() for place in free[:_MAX_COLUMNS] if has_id}
        self._runs: Counter[str] = Counter()
        self._last = self._person = self._rater = ""
        self._first_raters: dict[int, str] = {}
        self._rows = self._repeats = 0
        self._step = ""

    def add(self, id: str, label: str, cells: list[str]) -> None:
        if not self._columns or not id:
            return
        if not SMALL_ID.fullmatch(cells[self._id_at].strip()) or len(self._runs) >= _MAX_PARTS:
            self._columns = {}
            return
        if self._raters:
            # Each text counts for one rater, which leaves the table as it was before it was rated.
            self._rater = cells[self._raters.at].strip() or self._rater
            text = hash((id, self._raters.text_key(cells)))
            if self._first_raters.setdefault(text, self._rater) != self._rater:
                return
        is_reply = known_role(label) == "assistant"
        if self._plan.person_at is not None and not is_reply:
            self._person = person_id(cells[self._plan.person_at]) or self._person
        id = f"{self._person}\n{id}"
        self._runs[id] += id != self._last
        order_at = self._plan.places.get("order")
        step = label or ("" if order_at is None else cells[order_at].strip())
        self._repeats += bool(step) and (id, step) == (self._last, self._step)
        self._last, self._step = id, step
        self._rows += 1
        for place, column in list(self._columns.items()):
            value = cells[place].strip()
            # On a reply's row, a column of names may have the bot's.
            if is_reply and (
                not value or place == self._plan.places.get("speaker") or known_role(value) == "assistant"
            ):
                if id != column.last[0]:
                    continue
                value = ""
            value = value or column.last[1]
            if (id, value) != column.last:
                column.last = (id, value)
                column.runs += 1
                if _TIME_OR_TEXT.search(value[:61]):
                    del self._columns[place]
                    continue
            has_room = len(column.parts) < _MAX_PARTS or column.last in column.parts
            if value and has_room:
                if len(labels := column.parts.setdefault(column.last, set())) < 2:
                    labels.add(label)
                column.repeats += column.steps.get(column.last) == step
                column.steps[column.last] = step

    def divider(self) -> int | None:
        return next((place for place, column in self._columns.items() if self._divides(place, column)), None)

    def _divides(self, place: int, column: _Column) -> bool:
        parts = column.parts
        if len(parts) <= len({id for id, _ in parts}):
            return False
        has_roles = "role" in self._plan.places
        if has_roles and sum(len(labels) > 1 for labels in parts.values()) < 0.8 * len(parts):
            return False
        values = {value for _, value in parts}
        is_whole = column.runs == len(parts)
        # A rating or a topic may change within a chat too, so there must be a further sign.
        if is_whole and len(values) < len(parts) and self._runs.total() > len(self._runs):
            return True
        is_long = len(parts) * (2 if has_roles else 1) < self._rows
        is_unknown = not _WITHIN_A_CHAT.search(title_key(self._titles[place]))
        # Chats that were held at the same time take turns only once they are told apart.
        takes_turns = column.repeats * 4 < self._repeats and len(parts) < self._rows
        if is_unknown and takes_turns and place != self._plan.places.get("speaker"):
            return True
        if is_unknown and is_whole:
            # Beside single exchanges, a value may count or measure each, unless it reads as a name.
            recur = len(values) < len(parts)
            are_names = all(re.match(r"[^\W\d]|\d{3,}$" if recur else r"[^\W\d]+$", v) for v in values)
            if is_long or are_names or (has_roles and all(map(_CODE.fullmatch, values))):
                return True
        if not has_roles and len(parts) == self._rows:
            return False
        are_codes = all(map(_CODE.fullmatch, values)) and place != self._plan.places.get("speaker")
        return place < self._id_at or (is_whole and are_codes and len(parts) * 2 < self._rows)
