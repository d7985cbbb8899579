"""Finds the turn that a record means, from a rough quotation and a number that can be counted two ways."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

_COMPARED_LENGTH = 400
_LEAST_LIKENESS = 0.85
_TOO_CLOSE_TO_CALL = 0.05
# A shorter quotation turns up inside, or looks like, too many other turns.
_TELLING_LENGTH = 16


class Located(NamedTuple):
    turn: int
    by_text: bool


def find_turn(
    turns: Sequence[Mapping[str, Any]], role: str, quote: str, number: int | None, *, after: int = -1
) -> Located | None:
    """None where neither the text nor the number leaves exactly one turn of this role later than `after`."""
    own = [index for index, turn in enumerate(turns) if turn["role"] == role]
    matches = _matches(quote, {index: _plain(turns[index]["text"]) for index in own})
    possible = {index for index in matches or own if index > after}
    if not matches or len(possible) > 1:
        if number is None:
            return None
        # Some files count the whole log from 1, and some one role's turns from 0.
        possible &= {number - 1, own[number] if 0 <= number < len(own) else None}
    return Located(possible.pop(), bool(matches)) if len(possible) == 1 else None


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _matches(quote: str, texts: dict[int, str]) -> list[int]:
    quote = _plain(quote)
    start = re.sub(r"\.{3}$", "", quote).strip()
    if not start:
        return []
    if whole := [index for index, text in texts.items() if text == quote]:
        return whole
    is_telling = len(start) >= _TELLING_LENGTH
    if partly := [i for i, text in texts.items() if text.startswith(start) or (is_telling and start in text)]:
        return partly
    if not is_telling:
        return []
    start = start[:_COMPARED_LENGTH]
    matcher = SequenceMatcher(b=start, autojunk=False)
    likeness = {}
    for index, text in texts.items():
        matcher.set_seq1(text[: len(start)])
        if matcher.quick_ratio() >= _LEAST_LIKENESS - _TOO_CLOSE_TO_CALL:
            likeness[index] = matcher.ratio()
    best = max(likeness.values(), default=0)
    if best < _LEAST_LIKENESS:
        return []
    return [index for index, ratio in likeness.items() if ratio >= best - _TOO_CLOSE_TO_CALL]
