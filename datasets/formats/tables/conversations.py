"""Makes a conversation of each group of a table's rows."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from datasets.formats.column_names import title_key
from datasets.formats.files.csv_reader import column_letter
from datasets.formats.people import PLATFORM, person_id
from datasets.formats.records import MAX_NAME_LENGTH, BadRecord, Candidate, Note
from datasets.formats.speakers import Cast, known_role, label_key
from datasets.formats.system_replies import is_instruction
from datasets.formats.tables.cells import (
    awaits_reply,
    bare_texts,
    listed_messages,
    prefixed_turn,
    read_cell,
    read_history,
)
from datasets.formats.tables.files import Table
from datasets.formats.tables.order import arrange, is_count
from datasets.formats.tables.plan import TablePlan
from datasets.formats.tables.raters import NumberedCells, RatedRows
from datasets.formats.tables.rows import Group
from datasets.formats.tables.survey import OVERALL, Survey
from datasets.formats.transcript_lines import Said

Turn = dict[str, Any]

_EXCERPTS = (
    "Rows with one id are excerpts that do not follow on from each other, here or elsewhere. Each is a"
    " conversation of its own, with # and a number after the id."
)


class ConversationBuilder:
    def __init__(self, table: Table, plan: TablePlan, survey: Survey, first: list[Group]) -> None:
        self._columns = table.columns
        self._places = dict(plan.places)
        # A rater who shares no chat with another is metadata.
        if not survey.raters:
            self._places.pop("rater", None)
        elif survey.raters.order_at is None:
            self._places.pop("order", None)
        prompt_at = plan.places.get("prompt")
        self._splits_prompts = prompt_at is not None and awaits_reply(
            [cells[prompt_at] for cells in table.sample[:30] if prompt_at < len(cells) and cells[prompt_at]]
        )
        self._later = plan.later
        # By the column, since one reply among many may be JSON that the person asked for.
        self._lists = {
            place
            for place in (None if self._splits_prompts else prompt_at, plan.places.get("reply"))
            if place is not None and _holds_lists(table, place)
        } | {place for place in chain(*plan.later) if _holds_lists(table, place)}
        self._layout = plan.layout
        self._id_places = plan.id_places
        self._earlier_roles = plan.earlier
        self._reply_first = plan.reply_first
        self._person_at = plan.person_at
        # Masking knows a platform's id by its column's name, which a conversation's id does not keep.
        id_at = plan.places.get("conversation")
        has_platform = any(PLATFORM.search(column) for column in table.columns)
        is_platforms = id_at is not None and (
            PLATFORM.search(table.columns[id_at])
            or (has_platform and re.match("session|submission", title_key(table.columns[id_at])))
        )
        self._named_id_at = id_at if is_platforms else None
        self._survey = survey
        keys = [title_key(column) for column in table.columns]
        # Instruction data splits each prompt in two.
        is_split = (
            "prompt" in plan.places and keys[plan.places["prompt"]] == "instruction" and "input" in keys
        )
        self._input_at = (
            keys.index("input") if is_split and keys.index("input") not in plan.places.values() else None
        )
        self._width = 0
        self._others: list[int] = []
        self._per_turn = {
            place
            for group in first
            for place in range(len(group.rows[0][1]))
            if any(
                cells[place : place + 1] not in ([""], [], [group.rows[0][1][place]])
                for _, cells in group.rows
            )
        }
        self._casts: dict[tuple[str, ...], Cast] = {}
        self._notes: list[Note] = []
        self._told: set[str] = set()
        self._position = 0

    def unused(self) -> list[int]:
        used = {*self._places.values(), self._input_at, *self._earlier_roles, *chain(*self._later)}
        return [place for place in range(len(self._columns)) if place not in used or place in self._id_places]

    def build(self, group: Group) -> Iterator[Candidate | Note]:
        # JSON records can bring new keys at any point.
        if self._width != len(self._columns):
            self._width = len(self._columns)
            self._others = self.unused()
        for _, cells in group.rows:
            if len(cells) < self._width:
                cells += [""] * (self._width - len(cells))
        if not (excerpts := self._excerpts(group)):
            yield from self._conversation(group, {})
            return
        self._notes = []
        self._tell(group.rows[0][0], _EXCERPTS)
        yield from self._notes
        id_at = self._places.get("conversation")
        source = {self._columns[id_at]: group.id} if group.id and id_at is not None else {}
        for number, rows in enumerate(excerpts, 1):
            id = group.id and f"{group.id[: MAX_NAME_LENGTH - 10]}#{number}"
            yield from self._conversation(Group(id, rows), source)

    def _excerpts(self, group: Group) -> list[list[NumberedCells]]:
        """The rows of each excerpt, or none where every row's earlier turns go on from the rows above."""
        has_earlier = self._earlier_roles or "history" in self._places or self._splits_prompts
        if len(group.rows) == 1 or not has_earlier:
            return []
        raters = self._survey.raters
        copies: dict[str | int, list[NumberedCells]] = {}
        for row in group.rows:
            copies.setdefault(raters.text_key(row[1]) if raters else row[0], []).append(row)
        told, said = set(self._told), list[tuple[int, str, Turn]]()
        try:
            for number, cells in self._in_order([(n, list(cells)) for (n, cells), *_ in copies.values()]):
                earlier = self._earlier(number, cells, {})
                overlap = _overlap(said, earlier)
                if said and not overlap and (earlier or self._earlier_roles):
                    return list(copies.values())
                said += earlier[overlap:]
                said += self._exchange(number, cells, {}, said)
        except BadRecord:
            pass  # Reading the rows will report it.
        finally:
            self._told = told
        return []

    def _conversation(self, group: Group, source: dict[str, str]) -> Iterator[Candidate | Note]:
        self._position += 1
        self._notes = []
        line = group.rows[0][0]
        rated = self._survey.raters and RatedRows(self._survey.raters, self._columns, group.rows)
        if rated:
            group = Group(group.id, rated.rows)
            self._notes += rated.notes
            if rated.texts_differ:
                self._tell(
                    line, "Raters have different texts under one id, here or elsewhere. All were kept."
                )
        head = group.rows[0][1]
        shared = {p: cell for p in self._others if p not in self._per_turn and (cell := head[p].strip())}
        rows, overall = self._without_overall(group.rows)
        try:
            said = self._said(self._in_order(rows), shared)
        except BadRecord as error:
            yield Note(line, "skipped", f"{error}, so the conversation was skipped.")
            return
        turns, lines = self._with_roles(said)
        person = self._person(group.rows, turns, lines)
        yield from self._notes
        if turns:
            meta = source | {self._columns[place]: cell for place, cell in shared.items()} | overall
            data: dict[str, Any] = {"id": group.id, "meta": meta, "turns": turns}
            as_written = None
            if rated:
                data["annotations"] = list(rated.annotations(lines, of_turns=self._layout != "conversation"))
            if (place := self._named_id_at) is not None and (id := head[place].strip()):
                data, as_written = data | {"meta": meta | {self._columns[place]: id}}, data
            yield Candidate(line, self._position, data, lines, person, as_written)

    def _without_overall(self, rows: list[NumberedCells]) -> tuple[list[NumberedCells], dict[str, str]]:
        number, cells = rows[-1]
        if self._layout != "turn" or len(rows) == 1 or cells[self._places["text"]] != OVERALL:
            return rows, {}
        ratings = {f"{self._columns[p]} (overall)": cell for p in self._others if (cell := cells[p].strip())}
        if ratings:
            self._tell(number, "A last row that says OVERALL is no turn. Its cells were kept as metadata.")
        return (rows[:-1] if ratings else rows), ratings

    def _person(self, rows: list[NumberedCells], turns: list[Turn], lines: list[int]) -> str | None:
        """By the user's rows first: on the assistant's, the column may be blank or hold the bot's id."""
        if (place := self._person_at) is None:
            return None
        own = {number for number, turn in zip(lines, turns, strict=True) if turn["role"] == "user"}
        ids = [(number, id) for number, cells in rows if (id := person_id(cells[place]))]
        people = list(dict.fromkeys(id for number, id in ids if number in own))
        if len(people) > 1:
            message = "Where a conversation's rows name several people, the first is its contributor."
            self._tell(rows[0][0], message)
        if not people and ids and place not in (self._places.get("role"), self._places.get("speaker")):
            return ids[0][1]
        return people[0] if people else None

    def _in_order(self, rows: list[NumberedCells]) -> list[NumberedCells]:
        order_at, role_at = self._places.get("order"), self._places.get("role")
        if order_at is None or len(rows) == 1:
            return rows
        values = [cells[order_at].strip() for _, cells in rows]
        roles = self._survey.cast.roles
        order = arrange(
            values, lambda i: role_at is not None and roles.get(label_key(rows[i][1][role_at])) == "assistant"
        )
        if order is None:
            message = (
                "The order column has gaps, repeats or ambiguous dates here, so the file's order was kept."
            )
            self._notes.append(Note(rows[0][0], "kept", message))
            return rows
        if order == sorted(order):
            return rows
        self._tell(rows[0][0], f"Rows were sorted by column {column_letter(order_at)}, here and elsewhere.")
        return [rows[index] for index in order]

    def _said(self, rows: list[NumberedCells], shared: dict[int, str]) -> list[tuple[int, str, Turn]]:
        """Each turn's row, its speaker's label ("" where the column gives the role), and the turn."""
        role_at, text_at, speaker_at, order_at, system_at = map(
            self._places.get, ("role", "text", "speaker", "order", "system")
        )
        said: list[tuple[int, str, Turn]] = []
        system = ""
        for number, cells in rows:
            meta = {}
            for place in self._others:
                if (cell := cells[place].strip()) and cell != shared.get(place):
                    meta[self._columns[place]] = cell
            if order_at is not None and (time := cells[order_at].strip()) and not is_count(time):
                meta[self._columns[order_at]] = time
            if system_at is not None and (text := _trimmed(cells[system_at])) not in ("", system):
                system = text
                said.append((number, "", {"role": "system", "text": text}))
            if text_at is None:
                earlier = self._earlier(number, cells, meta)
                said += earlier[_overlap(said, earlier) :]
                said += self._exchange(number, cells, meta, said)
            elif not (text := _trimmed(cells[text_at])):
                self._notes.append(Note(number, "skipped", "The row has no text."))
            elif self._layout == "conversation":
                for item in read_cell(text, self._survey.chosen):
                    if not item.label:
                        self._notes.append(Note(number, "altered", "Text before the first turn was dropped."))
                    elif item.text.strip():
                        said.append((number, item.label, {"text": item.text, "meta": item.meta}))
                    else:
                        self._notes.append(Note(number, "altered", "A message with no text was dropped."))
            else:
                label, text = (
                    (prefixed_turn(text) or ("", "")) if role_at is None else (cells[role_at].strip(), text)
                )
                turn: Turn = {"text": text}
                if meta:
                    turn["meta"] = meta
                if speaker_at is not None:
                    turn["speaker"] = cells[speaker_at].strip()
                said.append((number, label, turn))
        return said

    def _earlier(self, number: int, cells: list[str], meta: dict[str, str]) -> list[tuple[int, str, Turn]]:
        """The turns before a row's own. Those of the prompt's cell are taken out of it."""
        chosen, items = self._survey.chosen, []
        if (place := self._places.get("history")) is not None:
            history = read_history(_trimmed(cells[place]), chosen, "assistant")
            if history is None:
                meta[self._columns[place]] = cells[place].strip()
                self._notes.append(
                    Note(number, "kept", "The history has no turns, and was kept as metadata.")
                )
            items += history or []
        for place, role in self._earlier_roles.items():
            if (text := _trimmed(cells[place])) != "_":
                items.append(Said(0, role, text))
        if self._splits_prompts:
            place, reply_at = self._places["prompt"], self._places.get("reply")
            prompts, replies = (
                bare_texts(cells[place]),
                bare_texts("" if reply_at is None else cells[reply_at]),
            )
            if reply_at is not None and prompts and replies and len(prompts) == len(replies):
                texts = [text for pair in zip(prompts, replies, strict=True) for text in pair]
                *before, cells[place], cells[reply_at] = texts
                items += [Said(0, ("user", "assistant")[n % 2], text) for n, text in enumerate(before)]
            elif (history := read_history(_trimmed(cells[place]), chosen, "user")) is not None:
                items += history
                is_prompt = bool(history) and known_role(history[-1].label) == "user"
                meta |= history[-1].meta if is_prompt else {}
                cells[place] = items.pop().text if is_prompt else ""
        if items:
            self._tell(number, "Cells that hold earlier turns were read as turns.")
        return [(number, item.label, {"text": item.text, "meta": item.meta}) for item in items if item.text]

    def _exchange(
        self, number: int, cells: list[str], meta: dict[str, str], before: list[tuple[int, str, Turn]]
    ) -> list[tuple[int, str, Turn]]:
        said: list[tuple[int, str, Turn]] = []
        own = [(self._places.get("prompt"), "user"), (self._places.get("reply"), "assistant")]
        later = [each for pair in self._later for each in zip(pair, ("user", "assistant"), strict=True)]
        for place, role in own[:: -1 if self._reply_first else 1] + later:
            if place is None:
                continue
            text = _trimmed(cells[place])
            if (
                place in self._lists
                and (messages := [] if text == "[]" else listed_messages(text)) is not None
            ):
                self._tell(number, "Cells that hold lists of messages were read as turns.")
                turns = [
                    (number, m.label, {"text": m.text, "meta": meta | m.meta}) for m in messages if m.text
                ]
                # A list may repeat the chat so far, but its last message is new.
                said += turns[_overlap(before[-len(turns) :] + said, turns[:-1]) :]
                continue
            if place == self._places.get("prompt") and self._input_at is not None:
                text = f"{text}\n\n{_trimmed(cells[self._input_at])}".strip()
            if text:
                said.append((number, "", {"role": role, "text": text, "meta": dict(meta)}))
        if not said:
            self._notes.append(Note(number, "skipped", "The row has no text."))
        elif len(said) == 1 and {"prompt", "reply"} <= self._places.keys():
            self._notes.append(Note(number, "kept", "The row has a prompt or a reply, but not both."))
        return said

    def _with_roles(self, said: list[tuple[int, str, Turn]]) -> tuple[list[Turn], list[int]]:
        cast = self._cast(said)
        turns: list[Turn] = []
        lines = []
        for number, label, turn in said:
            if "role" not in turn:
                key = label_key(label)
                if not (role := cast.roles.get(key)):
                    cause = "The speaker has no role" if label else "The row does not say who wrote it"
                    effect = "the turn was skipped. Choose one, or write user or assistant."
                    self._notes.append(Note(number, "skipped", f"{cause}, so {effect}"))
                    continue
                is_prompt = self._survey.system_replies and not turns and known_role(key) == "system"
                turn["role"] = "system" if is_prompt and is_instruction(turn["text"]) else role
                if key in cast.names and not turn.get("speaker"):
                    turn["speaker"] = cast.names[key]
            turns.append(turn)
            lines.append(number)
        if cast.convention and lines:
            self._tell(lines[0], cast.convention)
        return turns, lines

    def _tell(self, line: int, message: str) -> None:
        """Once for the whole file."""
        if message not in self._told:
            self._told.add(message)
            self._notes.append(Note(line, "kept", message))

    def _cast(self, said: list[tuple[int, str, Turn]]) -> Cast:
        survey = self._survey
        if "role" in self._places and not survey.roles_vary and not survey.overflowed:
            return survey.cast
        labels = tuple(dict.fromkeys(label for _, label, _ in said if label))
        if len(survey.cast.unknown) == 2:
            # The same two throughout keep the roles that they had in the first conversation.
            if not self._casts:
                self._casts[()] = Cast((*labels, *survey.labels), survey.chosen)
            return self._casts[()]
        if labels not in self._casts:
            if len(self._casts) > 1000:
                self._casts.clear()
            self._casts[labels] = Cast(labels, survey.chosen)
        return self._casts[labels]


def _holds_lists(table: Table, place: int) -> bool:
    values = [cells[place] for cells in table.sample[:30] if place < len(cells) and cells[place]]
    return sum(bool(listed_messages(value)) for value in values) * 2 > len(values)


def _overlap(said: list[tuple[int, str, Turn]], earlier: list[tuple[int, str, Turn]]) -> int:
    """How many turns of a row's history the rows above gave already."""
    if not earlier:
        return 0
    old, new = ([turn["text"].strip() for _, _, turn in each] for each in (said[-len(earlier) :], earlier))
    return next((count for count in range(len(old), 0, -1) if old[-count:] == new[:count]), 0)


def _trimmed(cell: str) -> str:
    """Space round a cell is an accident, unless it indents the first of several lines."""
    text = cell.strip()
    if "\n" not in text and "\r" not in text:
        return text
    text = cell.replace("\r\n", "\n").replace("\r", "\n").strip("\n").rstrip()
    return text if text.startswith(("  ", "\t")) else text.lstrip()
