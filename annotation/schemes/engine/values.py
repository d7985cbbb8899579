"""Whether one value fits one question. No message quotes the value, which may be private text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from annotation.schemes.engine.questions import TIE, Need, Question
from datasets.formats.storable_text import storable

MAX_TEXT = 5000
MAX_SPANS = 50


class Unfit(Exception):
    pass


@dataclass(frozen=True)
class Place:
    """The turn that a question is asked on, or None for the whole conversation."""

    turns: Sequence[Mapping[str, Any]]
    index: int | None
    personas: Sequence[Mapping[str, Any]] = ()

    @property
    def turn(self) -> Mapping[str, Any]:
        return {} if self.index is None else self.turns[self.index]

    @property
    def persona_index(self) -> int | None:
        """The persona with this turn's speaker or role as its speaker. A lone one is the assistant's."""
        speakers = [persona.get("speaker") for persona in self.personas]
        for name in (self.turn.get("speaker"), self.turn.get("role")):
            if name and name in speakers:
                return speakers.index(name)
        return 0 if len(speakers) == 1 and self.turn.get("role") != "user" else None

    @property
    def persona_lines(self) -> Sequence[str]:
        index = self.persona_index
        return [] if index is None else self.personas[index].get("lines") or []

    def has(self, need: Need) -> bool:
        if need == "alternatives":
            turns = self.turns if self.index is None else [self.turn]
            return any(turn.get("alternatives") for turn in turns)
        if need == "persona_lines":
            return bool(self.persona_lines)
        return not any(persona.get("explicit", True) for persona in self.personas)


def is_blank(value: Any) -> bool:
    return value is None or value == [] or (isinstance(value, str) and not value.strip())


def whole_number(value: Any) -> int | None:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) is int else None


def _choice(question: Question, value: Any, place: Place) -> str:
    if value not in question.values:
        raise Unfit(f"must be one of {', '.join(question.values)}")
    return value


def _multi(question: Question, value: Any, place: Place) -> list[str]:
    if not isinstance(value, list) or any(each not in question.values for each in value):
        raise Unfit(f"must be a list of some of {', '.join(question.values)}")
    return [key for key in question.values if key in value]


def _boolean(question: Question, value: Any, place: Place) -> bool:
    if not isinstance(value, bool):
        raise Unfit("must be true or false")
    return value


def _number(question: Question, value: Any, place: Place) -> int:
    number = whole_number(value)
    if number is None or not question.min <= number <= question.max:
        raise Unfit(f"must be a whole number from {question.min} to {question.max}")
    return number


def _text(question: Question, value: Any, place: Place) -> str:
    if not isinstance(value, str) or len(value) > MAX_TEXT:
        raise Unfit(f"must be text of at most {MAX_TEXT:,} characters")
    return storable(value)


def _turn(question: Question, value: Any, place: Place) -> int:
    index = whole_number(value)
    first = place.index + 1 if question.later_only and place.index is not None else 0
    if (
        index is None
        or not first <= index < len(place.turns)
        or question.points_to not in ("turn", place.turns[index]["role"])
    ):
        kind = "turn" if question.points_to == "turn" else f"{question.points_to} turn"
        raise Unfit(f"must be the index of {'a later' if question.later_only else 'one'} {kind}")
    return index


def _date(question: Question, value: Any, place: Place) -> str:
    try:
        return date.fromisoformat(value).isoformat()
    except (TypeError, ValueError):
        raise Unfit("must be a date such as 2024-01-31") from None


def _spans(question: Question, value: Any, place: Place) -> list[dict[str, int]]:
    length = len(place.turn["text"])
    unfit = Unfit(f"must be a list of up to {MAX_SPANS} objects with 0 <= `start` < `end` <= {length}")
    if not isinstance(value, list) or len(value) > MAX_SPANS:
        raise unfit
    spans = set()
    for span in value:
        if not isinstance(span, dict) or span.keys() != {"start", "end"}:
            raise unfit
        start, end = whole_number(span["start"]), whole_number(span["end"])
        if start is None or end is None or not 0 <= start < end <= length:
            raise unfit
        spans.add((start, end))
    return [{"start": start, "end": end} for start, end in sorted(spans)]


def _persona_line(question: Question, value: Any, place: Place) -> int:
    index = whole_number(value)
    if index is None or not 0 <= index < len(place.persona_lines):
        raise Unfit(f"must be the index of a persona line, from 0 to {len(place.persona_lines) - 1}")
    return index


def _alternative(question: Question, value: Any, place: Place) -> int | str:
    index, count = whole_number(value), len(place.turn["alternatives"])
    if value != TIE and (index is None or not 0 <= index <= count):
        raise Unfit(f'must be 0 for the turn\'s own text, 1 to {count} for an alternative, or "{TIE}"')
    return TIE if index is None else index


FITTERS: dict[str, Callable[[Question, Any, Place], Any]] = {
    "choice": _choice,
    "multi": _multi,
    "boolean": _boolean,
    "scale": _number,
    "number": _number,
    "date": _date,
    "text": _text,
    "spans": _spans,
    "turn": _turn,
    "persona_line": _persona_line,
    "alternative": _alternative,
}
