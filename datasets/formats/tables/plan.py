"""How a table will be read: the lead's choices of columns, completed by guesses and checked."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from datasets.formats.column_names import NAME_MODELS, NAMES, first_exchange, later_exchanges, title_key
from datasets.formats.files.csv_reader import column_letter
from datasets.formats.people import is_short_id, person_id, person_titles
from datasets.formats.records import UnreadableFile
from datasets.formats.speakers import known_role
from datasets.formats.tables.files import SAMPLE_ROWS, Table
from datasets.formats.tables.guesses import Guess, most

PARTS = (
    "conversation",
    "person",
    "role",
    "text",
    "speaker",
    "order",
    "prompt",
    "reply",
    "system",
    "history",
    "rater",
)
_PARTS_OF = {
    "turn": ("conversation", "role", "text", "speaker", "order", "system", "rater"),
    "exchange": ("conversation", "order", "prompt", "reply", "system", "history", "rater"),
    "conversation": ("conversation", "text", "system", "rater"),
}
# Such as 2, 2.0, "Session 2" and "post", which mean something only beside a person.
SMALL_ID = re.compile(r"\D{0,12}\d{0,3}(?:\.0)?")
_SETTINGS = re.compile(
    "(?:study|experiment|site|cohort|group|condition|wave|week|day|session|task|trial|block|scenario"
    "|subject|name)(?:id|no|number|num)?"
)
# A subject may be a topic, so it names the person only over codes such as P1.
_LOOSE_PEOPLE = re.compile("(?:subject|subj)(?:no|nr|number|num|code)?")
_TIDY = {"conversation", "turn", "text", "scheme", "question", "value"}


@dataclass(frozen=True)
class TablePlan:
    layout: str | None
    places: dict[str, int]
    # What the lead must choose before the table can be read.
    problem: str = ""
    # Apart from `places`: the column may hold another part too, and otherwise stays metadata.
    person_at: int | None = None
    # Where several columns make the conversation's id together. They stay metadata too.
    id_places: tuple[int, ...] = ()
    # Columns such as prev_user, each with one turn before the row's own, and its role.
    earlier: dict[int, str] = field(default_factory=dict)
    # The prompt and reply columns of each exchange after the row's first.
    later: tuple[tuple[int, int], ...] = ()
    # In each row the assistant speaks first, and the user answers.
    reply_first: bool = False

    def id_reader(self) -> Callable[[list[str]], str]:
        """Gives the id of each row in turn, and "" for a row with none."""
        if not self.id_places:
            place = self.places.get("conversation")
            return lambda cells: "" if place is None else cells[place].strip()
        last = [""] * len(self.id_places)

        def id_of(cells: list[str]) -> str:
            parts = [cells[place].strip() for place in self.id_places]
            if not any(parts):
                return ""
            # A blank stands for the cell above, as under merged cells.
            last[:] = [part or above for part, above in zip(parts, last, strict=True)]
            # Or "1-2" and "3" would be one id with "1" and "2-3".
            return ("/" if any("-" in part for part in last) else "-").join(last)

        return id_of


def plan_table(table: Table, options: Mapping[str, Any]) -> TablePlan:
    keys = [title_key(name) for name in table.columns]
    if _TIDY.issubset(keys) and not {"annotator", "votes"}.isdisjoint(keys):
        problem = (
            "This is Turnmark's table of labels, which repeats some turns and leaves out those without"
            " a label. Export the dataset as Turnmark JSONL and import that."
        )
        return TablePlan(None, {}, problem)
    if not table.sample and table.kind != "json":
        return TablePlan(None, {}, "The table has a header but no rows.")
    chosen, id_places = _chosen(table, options)
    given = {part: place for part, place in chosen.items() if part != "person"}
    guess = Guess(table, keys, dict(given))
    layout = guess.run()
    first = first_exchange(keys)
    is_open = all(given.get(part) is None for part in ("role", "text", "prompt", "reply"))
    if (
        first
        and is_open
        and not {*first.values()} & {*given.values()}
        and not _is_plain(table, guess, layout)
    ):
        guess = Guess(table, keys, given | first)
        layout = guess.run()
    places = {part: place for part, place in guess.places.items() if place is not None}
    if layout is None:
        problem = (
            "Turnmark cannot tell which columns hold the chat. Choose the text and role columns, or the"
            " prompt and reply columns, or give them those names in the header."
        )
        if any(key in NAMES["prompt"] for key in keys):
            problem += f" {NAME_MODELS}"
        return TablePlan(None, places, problem, chosen.get("person"))
    places = {part: places[part] for part in _PARTS_OF[layout] if part in places}
    text_at = places.get("text")
    if text_at is not None and table.sample and not any(cells[text_at] for cells in table.sample):
        return TablePlan(
            layout, places, f"Column {column_letter(text_at)} has no text. Choose the text column."
        )
    person_at = chosen["person"] if "person" in chosen else _person(table, places)
    if person_at is not None and person_at in map(places.get, ("text", "prompt", "reply", "system")):
        problem = f"Column {column_letter(person_at)} holds the chat's text. Choose another person column."
        return TablePlan(layout, places, problem)
    if "conversation" not in chosen and layout == "turn":
        id_places = _id_places(table, keys, places, person_at)
    elif clash := {*id_places} & {*map(places.get, ("text", "prompt", "reply", "system"))}:
        problem = f"Column {column_letter(min(clash))} holds the chat's text. Choose another id column."
        return TablePlan(layout, places, problem)
    if id_places:
        places.setdefault("conversation", id_places[0])
        if places.get("speaker") in id_places and "speaker" not in chosen:
            del places["speaker"]
    earlier = {
        place: role
        for place, key in enumerate(keys if layout == "exchange" else ())
        if place not in places.values() and (role := _earlier_role(key))
    }
    earlier = earlier if len(earlier) > 1 else {}
    later = later_exchanges(keys, places)
    reply_first = not later and _reply_first(table, places, earlier)
    return TablePlan(layout, places, guess.problem, person_at, id_places, earlier, later, reply_first)


def reply_is_left(table: Table, places: dict[str, int]) -> bool:
    """The order of JSON keys and Parquet columns says nothing, as programs often sort them."""
    return table.kind in ("csv", "workbook") and places.get("prompt", 0) > places.get("reply", math.inf)


def _reply_first(table: Table, places: dict[str, int], earlier: dict[int, str]) -> bool:
    if earlier:
        # The row's own turns go on from the earlier ones.
        is_next = list(earlier.values())[-2:] == ["assistant", "user"]
        return is_next and places.get("reply", 0) < places.get("prompt", 0)
    if "history" in places or not reply_is_left(table, places):
        return False
    prompts, replies = ([cells[places[part]] for cells in table.sample] for part in ("prompt", "reply"))
    asks = re.compile("[?？؟]").search
    return most(replies, asks, 0.5) and not most(prompts, asks, 0.25)


def _is_plain(table: Table, guess: Guess, layout: str | None) -> bool:
    """Whether the chat is clearly in other columns, so that question_1 and answer_1 are a survey's."""
    if layout == "exchange":
        places = {part: guess.places.get(part) for part in ("prompt", "reply")}
        return all(
            at is not None and title_key(table.columns[at]) in NAMES[part] for part, at in places.items()
        )
    if layout == "turn" and (role_at := guess.places.get("role")) is not None:
        roles = [cells[role_at] for cells in table.sample]
        return len(set(roles)) * 2 <= len(roles) or most(roles, known_role, 0.4)
    return layout is not None and not guess.problem


def _earlier_role(key: str) -> str | None:
    match = re.fullmatch("prev(?:ious)?(.+)", key)
    role = match and known_role(match[1])
    return role if role in ("user", "assistant") else None


def _id_places(
    table: Table, keys: list[str], places: dict[str, int], person_at: int | None
) -> tuple[int, ...]:
    """A person's id or a small number names no conversation alone, if it recurs under each task or day."""
    id_at, role_at = places.get("conversation"), places.get("role")
    if id_at is None or role_at is None or person_at == role_at:
        return ()
    if id_at != person_at and not all(SMALL_ID.fullmatch(cells[id_at]) for cells in table.sample):
        return ()

    def speakers(columns: set[int]) -> list[set[str]]:
        id_of = TablePlan(None, {}, id_places=tuple(sorted(columns))).id_reader()
        found: dict[str, set[str]] = {}
        id = ""
        for cells in table.sample:
            id = id_of(cells) or id
            found.setdefault(id, set()).add(cells[role_at])
        return list(found.values())

    parts = start = {id_at, id_at if person_at is None else person_at}
    for place, key in enumerate(keys):
        # To the right of a conversation's own number, a task or a day may change within the chat.
        is_outer = id_at == person_at or place < id_at
        is_free = place not in places.values() or (place == places.get("speaker") and place != role_at)
        if is_outer and _SETTINGS.fullmatch(key) and is_free:
            divided = speakers(parts | {place})
            # The sample may end in the middle of its last conversation.
            whole = divided[:-1] if len(table.sample) >= SAMPLE_ROWS - 2 else divided
            if len(divided) > len(speakers(parts)) and all(len(each) > 1 for each in whole):
                parts = parts | {place}
    return () if parts == start else tuple(sorted(parts))


def _person(table: Table, places: dict[str, int]) -> int | None:
    taken = {place for part, place in places.items() if part not in ("conversation", "speaker", "role")}
    for title in person_titles(table.columns):
        place = table.columns.index(title)
        values = [id for cells in table.sample if place < len(cells) and (id := person_id(cells[place]))]
        if place not in taken and most(values, is_short_id):
            return place
    for place, title in enumerate(table.columns):
        if place not in taken and _LOOSE_PEOPLE.fullmatch(title_key(title)):
            values = [cells[place] for cells in table.sample if place < len(cells) and cells[place]]
            if most(values, re.compile(r"(?i)(?:[a-z]{1,2}|sub[a-z]*)?[ _-]?\d+").fullmatch, 0.9):
                return place
    return None


def _chosen(table: Table, options: Mapping[str, Any]) -> tuple[dict[str, int | None], tuple[int, ...]]:
    """Each part's place, where None is the choice of no such column, and the places of an id of several."""
    columns = options.get("columns") or {}
    if not isinstance(columns, Mapping) or not set(columns) <= set(PARTS):
        raise UnreadableFile(f"The columns option may name these columns: {', '.join(PARTS)}.")
    loosely = {name.casefold(): index for index, name in enumerate(table.columns)}
    chosen: dict[str, int | None] = {}
    id_places: tuple[int, ...] = ()

    def find(name: Any) -> int | None:
        return (
            table.columns.index(name) if name in table.columns else loosely.get(str(name).strip().casefold())
        )

    for part, name in columns.items():
        names = [name]
        if part == "conversation" and name and find(name) is None:
            names = name if isinstance(name, list) else str(name).split("+")
        if missing := [each for each in names if name and find(each) is None]:
            raise UnreadableFile(f"The table has no column “{missing[0]}”. Choose another {part} column.")
        place = find(names[0])
        if len(found := dict.fromkeys(each for each in map(find, names) if each is not None)) > 1:
            id_places = tuple(found)
        is_taken = any(place == taken for other, taken in chosen.items() if other != "person")
        if name and is_taken and part not in ("role", "speaker", "person"):
            raise UnreadableFile(f"The column “{name}” was chosen twice. Choose another {part} column.")
        chosen[part] = place if name else None
    if chosen.get("text") is not None and (chosen.get("prompt"), chosen.get("reply")) != (None, None):
        raise UnreadableFile("Choose either a text column, or prompt and reply columns, but not both.")
    return chosen, id_places
