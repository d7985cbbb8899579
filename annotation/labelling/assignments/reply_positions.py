"""A stored answer names a reply by number, 0 being the chat's own. A blind rater knows its position."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from annotation.schemes.engine import Question, Scheme

Orders = Mapping[int, Sequence[int]]
Change = Callable[[Any, Sequence[int]], Any]


def as_position(value: Any, order: Sequence[int]) -> Any:
    """static/js/work/pointers.js writes the same form."""
    return f"position-{order.index(value)}" if type(value) is int and value in order else value


def as_number(value: Any, order: Sequence[int]) -> Any:
    return next((number for position, number in enumerate(order) if value == f"position-{position}"), value)


def with_replies(answers: list[Any], scheme: Scheme, orders: Orders, change: Change) -> list[Any]:
    """The answers, which may be unchecked, with each choice of a reply passed through `change`."""

    def changed(answer: Any) -> Any:
        if not isinstance(answer, dict) or not isinstance(turn := answer.get("turn"), int | float):
            return answer
        question = scheme.leaves.get(str(answer.get("question")))
        if turn not in orders or question is None or "value" not in answer:
            return answer
        return answer | {"value": _changed(question, answer["value"], orders[int(turn)], change)}

    return list(map(changed, answers)) if orders else answers


def _changed(question: Question, value: Any, order: Sequence[int], change: Change) -> Any:
    if question.type == "alternative":
        return change(value, order)
    if question.type != "group" or not isinstance(value, list):
        return value
    keys = {part.key for part in question.questions if part.type == "alternative"}
    return [
        {key: change(inner, order) if key in keys else inner for key, inner in entry.items()}
        if isinstance(entry, dict)
        else entry
        for entry in value
    ]
