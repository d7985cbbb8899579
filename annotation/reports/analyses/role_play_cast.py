"""Which model gave a reply, and which character it played."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from annotation.reports.answers import Answer
from annotation.reports.conversations import Conversation, Turn
from annotation.reports.corpus import Corpus
from annotation.reports.document import Where

MODEL_FIELDS = ("model", "model_name", "model_version")
UNKNOWN = "(unknown)"
SEVERAL = "(several)"
MAX_ROWS = 20
# Anything longer may be a prompt or a character sheet, and a stored report holds no chat text.
_MAX_NAME = 60


def model_of(conversation: Conversation, turn: Turn | None) -> str:
    """Without a turn, the one model behind all the replies."""
    if turn is not None:
        return _model_in(turn.meta) or _model_in(conversation.meta) or UNKNOWN
    return _sole(_model_in(each.meta) for each in _replies(conversation)) or model_of(conversation, Turn(""))


def character_of(conversation: Conversation, turn: Turn | None) -> str:
    speakers = [turn] if turn is not None else _replies(conversation)
    return _sole(_name(each.speaker) for each in speakers) or _sheet_name(conversation) or UNKNOWN


def contenders_of(conversation: Conversation, turn: Turn) -> list[str]:
    """The model behind the turn's own text, and then behind each alternative."""
    return [model_of(conversation, turn), *(_model_in(meta) or UNKNOWN for meta in turn.alternatives)]


def is_cast(where: Where, conversation: Conversation, turn: Turn | None) -> bool:
    if where.contenders and (
        turn is None or not set(where.contenders) <= {*contenders_of(conversation, turn)}
    ):
        return False
    return (where.model is None or where.model == model_of(conversation, turn)) and (
        where.character is None or where.character == character_of(conversation, turn)
    )


class Division(NamedTuple):
    """A way to sort replies into rows. `key` is the field of Where that selects one row."""

    key: str
    title: str
    name_of: Callable[[Conversation, Turn | None], str]

    def name_at(self, corpus: Corpus, conversation: int, turn: int | None) -> str:
        return self.name_of(corpus.conversations[conversation], corpus.turn_at(conversation, turn))

    def sort(self, corpus: Corpus, answers: Iterable[Answer]) -> dict[str, list[Answer]]:
        named = defaultdict(list)
        for answer in answers:
            named[self.name_at(corpus, answer.conversation, answer.turn)].append(answer)
        return named

    def where(self, name: str, **rest: Any) -> Where:
        return Where(**{self.key: name}, **rest)


def divisions(corpus: Corpus, places: set[tuple[int, int | None]]) -> list[tuple[Division, list[str], str]]:
    """Each division that says something of these places, with its rows and a note of what is left out."""
    found = []
    for division in (Division("model", "Model", model_of), Division("character", "Character", character_of)):
        counts = Counter(division.name_at(corpus, *place) for place in places)
        if counts.keys() - {UNKNOWN}:
            found.append((division, *largest(counts)))
    if corpus.split or not found:
        division = Division("group", corpus.split or "Group", lambda conversation, turn: conversation.group)
        present = {corpus.group_of(conversation) for conversation, _ in places}
        found.append((division, [group for group in corpus.groups if group in present], ""))
    return found


def largest(counts: Counter[str]) -> tuple[list[str], str]:
    kept = sorted(counts, key=lambda name: (-counts[name], name))[:MAX_ROWS]
    note = f" Only the {MAX_ROWS} most rated of {len(counts)} are shown." if len(counts) > MAX_ROWS else ""
    return sorted(kept, key=lambda name: (name in (UNKNOWN, SEVERAL), name.casefold())), note


def _name(value: Any) -> str | None:
    return value.strip() or None if isinstance(value, str) and len(value) <= _MAX_NAME else None


def _model_in(meta: dict[str, Any]) -> str | None:
    return next(filter(None, (_name(meta.get(field)) for field in MODEL_FIELDS)), None)


def _sheet_name(conversation: Conversation) -> str | None:
    tasks = [task for task in conversation.personas if task.get("speaker") != "user"]
    own = _name(tasks[0].get("speaker")) if len(tasks) == 1 else None
    return own if own not in (None, "assistant") else _name(conversation.meta.get("character"))


def _replies(conversation: Conversation) -> list[Turn]:
    return [turn for turn in conversation.turns if turn.role == "assistant"]


def _sole(names: Iterable[str | None]) -> str | None:
    distinct = set(names) - {None}
    return SEVERAL if len(distinct) > 1 else next(iter(distinct), None)
