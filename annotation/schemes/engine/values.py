"""Whether one value fits one question. No message quotes the value, which may be private text."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from annotation.schemes.engine.definition import Question

MAX_TEXT = 5000
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Unfit(Exception):
    pass


@dataclass(frozen=True)
class Place:
    """The turn that a question is asked on, or None for the whole conversation."""

    turns: Sequence[Mapping[str, Any]]
    index: int | None


def storable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)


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


def _boolean(question: Question, value: Any, place: Place) -> bool:
    if not isinstance(value, bool):
        raise Unfit("must be true or false")
    return value


def _scale(question: Question, value: Any, place: Place) -> int:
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


FITTERS: dict[str, Callable[[Question, Any, Place], Any]] = {
    "choice": _choice,
    "boolean": _boolean,
    "scale": _scale,
    "text": _text,
    "turn": _turn,
}
