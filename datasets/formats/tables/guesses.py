"""Guesses what a table's columns hold, from their names and their content."""

import re
from collections.abc import Callable
from itertools import pairwise

from datasets.formats.column_names import FLAGS, LOOSE_IDS, NAMES, TIMES
from datasets.formats.speakers import known_role
from datasets.formats.tables.cells import awaits_reply, holds_conversation, prefixed_turn, read_history
from datasets.formats.tables.files import Table
from datasets.formats.tables.order import is_count, sort_keys

# Under these names, only words such as "user" and "bot" show that the column holds roles.
_LOOSE_ROLES = {"type", "messagetype", "source", "direction"}
_NO_ROLE_COLUMN = (
    "Turnmark cannot tell who wrote each row. Choose the role column, or the prompt and reply columns, or"
    " give them those names in the header."
)
_NO_ROLE_KEY = (
    "The file is JSON in no format that Turnmark knows: its records have text, but no list of messages and"
    " no key for a role. If each is a turn, or a prompt and its reply, choose those keys as the columns."
)


def most(values: list[str], test: Callable[[str], object], share: float = 0.6) -> bool:
    return bool(values) and sum(1 for value in values if test(value)) >= share * len(values)


def _is_label(value: str) -> bool:
    return len(value) <= 60 and value.count(" ") < 4 and not value.endswith(("?", "!"))


class Guess:
    def __init__(self, table: Table, keys: list[str], chosen: dict[str, int | None]) -> None:
        self._table = table
        self._keys = keys
        self._values = [
            [cells[index] for cells in table.sample if index < len(cells) and cells[index]]
            for index in range(len(keys))
        ]
        self.places = chosen
        self.problem = ""

    def run(self) -> str | None:
        self._history()
        layout = self._layout()
        self._by_name("system", lambda place: True)
        self._by_name("conversation", lambda place: self._is_id(place, layout))
        if layout != "conversation":
            self._by_name("order", self._gives_order)
        if layout == "turn":
            self._by_name("speaker", lambda place: most(self._values[place], _is_label))
            self._by_content("conversation", self._groups_rows)
            if self._table.titles is None:
                self._by_content("order", self._counts_turns)
        self._by_name("rater", lambda place: most(self._values[place], _is_label))
        return layout

    def _history(self) -> None:
        """A cell of earlier turns, beside the prompt or the reply that comes next."""
        if self._has("text") or self._has("role") or self._has("history"):
            return
        named = {name: self._named(name) for name in ("history", "text", "prompt", "reply")}
        for place in dict.fromkeys(named["history"] + named["text"]):
            values = self._values[place][:30]
            if not most([value for value in values if value != "[]"], holds_conversation, 0.3):
                continue
            prompts, replies = (
                self._has(part) or any(self._follows(each, place) for each in named[part])
                for part in ("prompt", "reply")
            )
            if replies and not self._has("prompt") and not prompts and awaits_reply(values):
                self.places["prompt"] = place
                return
            if prompts and place in named["history"] and "history" not in self.places:
                if not any(map(self._holds_roles, self._free())):
                    self.places["history"] = place
                return

    def _named(self, part: str) -> list[int]:
        return [place for place in self._free() if self._keys[place] in NAMES[part]]

    def _follows(self, place: int, history: int) -> bool:
        """Whether the column has text that the history lacks."""
        rows = [
            cells for cells in self._table.sample[:30] if max(place, history) < len(cells) and cells[place]
        ]
        repeated = sum(
            any(turn.text.strip() == cells[place] for turn in read_history(cells[history], {}, "user") or ())
            for cells in rows
        )
        return place != history and repeated * 2 < len(rows) and self._holds_sentences(place)

    def _layout(self) -> str | None:
        if self._has("prompt") or self._has("reply") or self._has("history"):
            return self._exchange(insist=True)
        if not self._has("text"):
            self._by_name("text", self._holds_conversations)
        if not self._has("text"):
            # "user" and "agent" can head names or messages; a column of roles settles it.
            has_text = not set(self._keys).isdisjoint(NAMES["text"])
            has_roles = has_text and any(self._holds_roles(place) for place in self._free())
            if not has_roles and not self._has("role") and self._exchange(insist=False):
                return "exchange"
            self._by_content("text", self._holds_labelled_conversations)
        if (
            self._has("text")
            and not self._has("role")
            and self._holds_conversations(self.places["text"] or 0)
        ):
            return "conversation"
        self._by_name("role", lambda place: self._holds_roles(place) or self._keys[place] in FLAGS)
        self._by_content("role", self._holds_roles)
        self._by_name("text", self._may_be_text, twice=True)
        self._by_name(
            "role", lambda p: self._keys[p] not in _LOOSE_ROLES and most(self._values[p], _is_label)
        )
        self._by_content("text", lambda place: most(self._values[place], prefixed_turn))
        if self._has("role"):
            self._by_content("text", self._holds_sentences)
        if not self._has("text"):
            return None
        if not self._has("role") and self._has("speaker"):
            self.places["role"] = self.places["speaker"]
        if not self._has("role") and not most(self._values[self.places["text"] or 0], prefixed_turn):
            self.problem = _NO_ROLE_KEY if self._table.kind == "json" else _NO_ROLE_COLUMN
        return "turn"

    def _exchange(self, *, insist: bool) -> str | None:
        before = dict(self.places)
        for test in (self._holds_sentences, lambda place: bool(self._values[place])):
            self._by_name("prompt", test, twice=True)
            self._by_name("reply", test, twice=True)
        if self._has("prompt") != self._has("reply") and not set(self._keys) & {
            "text",
            "content",
            "utterance",
        }:
            self._by_content("reply" if self._has("prompt") else "prompt", self._holds_sentences)
        elif self._has("reply"):
            self._by_content("prompt", lambda place: self._keys[place] in NAMES["text"])
        if insist or (self._has("prompt") and self._has("reply")):
            return "exchange"
        self.places, self.problem = before, ""
        return None

    def _has(self, part: str) -> bool:
        return self.places.get(part) is not None

    def _free(self) -> list[int]:
        return [place for place in range(len(self._keys)) if place not in self.places.values()]

    def _by_name(self, part: str, fits: Callable[[int], object], *, twice: bool = False) -> None:
        """With `twice`, two columns of the same name are a question for the lead."""
        for name in () if part in self.places else NAMES[part]:
            if found := [place for place in self._free() if self._keys[place] == name and fits(place)]:
                self.places[part] = found[0]
                if twice and len(found) > 1:
                    self.problem = (
                        f"More than one column could be the {part}. Choose one, or rename the others."
                    )
                return

    def _by_content(self, part: str, fits: Callable[[int], object]) -> None:
        """Only where one column alone fits."""
        if part not in self.places and len(found := [place for place in self._free() if fits(place)]) == 1:
            self.places[part] = found[0]

    def _holds_roles(self, place: int) -> bool:
        values = self._values[place]
        roles = {known_role(value) for value in values}
        # A column of models' names has the assistant alone.
        two_sided = len(roles - {None}) > 1 or (self._keys[place] == "role" and roles != {None})
        return (two_sided or (roles == {"user", None} and most(values, _is_label, 1))) and most(
            values, known_role, 0.4
        )

    def _holds_conversations(self, place: int) -> bool:
        return most(self._values[place][:30], holds_conversation, 0.5)

    def _holds_labelled_conversations(self, place: int) -> bool:
        """Under an unknown name, a list of bare sentences could be anything."""
        values = self._values[place][:30]
        return self._holds_conversations(place) and not most(values, re.compile(r'\[\s*"[^:]*"').match)

    def _holds_sentences(self, place: int) -> bool:
        values = self._values[place]
        wordy = most(
            values,
            lambda value: re.search(r"[^\W\d][,']? [^\W\d]|[.?!。？！]$|[\u3040-\u9fff]{4}", value),
            0.3,
        )
        return wordy and len(set(values)) * 20 > len(values)

    def _gives_order(self, place: int) -> bool:
        values = self._values[place]
        # A small number under "time" is how long a reply took.
        is_duration = self._keys[place] in TIMES.split() and any(
            is_count(value) or re.fullmatch(r"\d{1,7}[.,]\d+", value) for value in values
        )
        return not is_duration and sort_keys(values) is not None

    def _counts_turns(self, place: int) -> bool:
        """With no header to go by, numbers must rise by one, or they could be ratings."""
        values = self._values[place]
        steps = [
            f"{int(b) - int(a)}"
            for a, b in pairwise(values)
            if a.isdecimal() and b.isdecimal() and len(a + b) < 18
        ]
        return most(steps, "1".__eq__, 0.5) and len(steps) == len(self._table.sample) - 1

    def _may_be_text(self, place: int) -> bool:
        # "conversation" and "chat" head ids as often as text.
        return self._keys[place] not in NAMES["conversation"] or self._holds_sentences(place)

    def _is_id(self, place: int, layout: str | None) -> bool:
        values = self._values[place]
        if not values or not most(values, lambda value: len(value) <= 200 and "\n" not in value, 0.9):
            return False
        if self._keys[place] not in LOOSE_IDS.split():
            return True
        if layout == "turn":
            return (
                self._keys[place] == "id" and len(set(values)) < len(self._table.sample) * 0.9
            ) or self._groups_rows(place)
        return self._keys[place] in ("id", "uuid")

    def _groups_rows(self, place: int) -> bool:
        """Whether the column reads like ids: short values, each over one run of rows with two speakers."""
        known = self._keys[place] in LOOSE_IDS.split()
        if not known and not most(
            self._values[place], lambda value: re.fullmatch(r"[\w#.-]{0,200}\d[\w-]{0,200}", value), 1
        ):
            return False
        if (
            not known
            and self._table.titles is not None
            and not re.search("id$|no$|nr$|code", self._keys[place])
        ):
            return False
        role = self.places.get("role")
        runs: list[tuple[str, set[str]]] = []
        for number, cells in enumerate(self._table.sample):
            if not runs or (cells[place] and cells[place] != runs[-1][0]):
                runs.append((cells[place], set()))
            runs[-1][1].add(str(number) if role is None else cells[role])
        speakers: dict[str, set[str]] = {}
        for id, seen in runs:
            speakers.setdefault(id, set()).update(seen)
        return bool(runs and runs[0][0]) and most(list(speakers), lambda id: len(speakers[id]) > 1)
