"""Following evidence spans through later changes to a turn's text. static/js/work/moves.js does the same."""

from collections.abc import Sequence
from typing import Any

# A turn's index, the start and end of a stretch that was replaced, and the length of what replaced it.
Move = Sequence[int]


def reversed_moves(moves: Sequence[Move]) -> list[Move]:
    return [[turn, start, start + length, end - start] for turn, start, end, length in reversed(moves)]


def move_value(value: Any, turn: Any, moves: Sequence[Move]) -> Any:
    """An answer's value with every span in it moved. A span that cuts into a change takes all of it."""
    own = [move for move in moves if move[0] == turn]
    return _moved(value, own) if own else value


def move_answers(answers: Any, moves: Sequence[Move]) -> Any:
    """The answers may be unchecked, so whatever is not an answer passes through."""
    if not moves or not isinstance(answers, list):
        return answers
    return [
        answer | {"value": move_value(answer["value"], answer.get("turn"), moves)}
        if isinstance(answer, dict) and "value" in answer
        else answer
        for answer in answers
    ]


def is_span(value: Any) -> bool:
    return isinstance(value, dict) and all(type(value.get(end)) in (int, float) for end in ("start", "end"))


def _moved(value: Any, moves: Sequence[Move]) -> Any:
    if isinstance(value, list):
        items = [_moved(item, moves) for item in value]
        # Two spans inside one new mask have become the same span.
        return [item for place, item in enumerate(items) if not (is_span(item) and item in items[:place])]
    if not isinstance(value, dict):
        return value
    if not is_span(value):
        return {key: _moved(item, moves) for key, item in value.items()}
    start, end = value["start"], value["end"]
    for _turn, left, right, length in moves:
        growth = length - (right - left)
        if start > left:
            start = left if start < right else start + growth
        if end > left:
            end = max(end, right) + growth
    return value | {"start": start, "end": end}
