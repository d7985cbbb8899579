"""How large an item's answers can be. It is judged before parsing, which can take 30 times their size."""

import re
from dataclasses import dataclass

from annotation.schemes.engine.answers import MAX_GROUP_ENTRIES
from annotation.schemes.engine.definition import Scheme
from annotation.schemes.engine.questions import Question
from annotation.schemes.engine.values import MAX_SPANS, MAX_TEXT

MAX_BYTES = 16 * 2**20
MAX_VALUES = 1_000_000
# Any item has this much to spare, so that a draft with a text that is too long is still saved.
SPARE_BYTES = 256 * 2**10
SPARE_VALUES = 2000
# Room for a key, and for the spaces of indented JSON.
_BYTES_A_VALUE = 64
# A character that is written as \uXXXX.
_BYTES_A_CHARACTER = 6
_MARK_OR_STRING = re.compile(rb'([,{[])|"[^"]*"?')


class AnswersTooLarge(Exception):
    pass


@dataclass(frozen=True)
class AnswerLimit:
    size: int
    values: int


def answer_limit(scheme: Scheme, turn_count: int) -> AnswerLimit:
    # Each turn has its time, and each question its answer and a paste mark, of four values each.
    values, characters = turn_count, 0
    for question in scheme.leaves.values():
        places = turn_count if question.is_about_turns else 1
        values += places * (8 + _values_in(question))
        characters += places * _characters_in(question)
    size = values * _BYTES_A_VALUE + characters * _BYTES_A_CHARACTER
    return AnswerLimit(min(SPARE_BYTES + size, MAX_BYTES), min(SPARE_VALUES + values, MAX_VALUES))


def _values_in(question: Question) -> int:
    if question.type == "group":
        return MAX_GROUP_ENTRIES * (1 + sum(1 + _values_in(part) for part in question.questions))
    if question.type == "multi":
        return len(question.values)
    return 3 * MAX_SPANS if question.type == "spans" else len(question.questions)


def _characters_in(question: Question) -> int:
    if question.type == "group":
        return MAX_GROUP_ENTRIES * sum(map(_characters_in, question.questions))
    return MAX_TEXT if question.is_free_text else 0


def has_more_values(json: bytes, most: int) -> bool:
    """Every value but the outermost follows a comma or an opening bracket."""
    if _marks(json) <= most:
        return False
    # Those inside strings do not count. A value has at most two strings, with its key.
    marks = 0
    unescaped = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    for seen, match in enumerate(_MARK_OR_STRING.finditer(unescaped)):
        marks += match.lastindex or 0
        if marks > most or seen > 3 * most:
            return True
    return False


def _marks(json: bytes) -> int:
    return json.count(b",") + json.count(b"{") + json.count(b"[")


def fits_any_item(json: bytes) -> bool:
    return len(json) <= SPARE_BYTES and _marks(json) <= SPARE_VALUES


def check_size(json: bytes, scheme: Scheme, turn_count: int) -> None:
    if fits_any_item(json):
        return
    limit = answer_limit(scheme, turn_count)
    if len(json) > limit.size:
        raise AnswersTooLarge(f"The answers to this item may have at most {limit.size:,} bytes.")
    if has_more_values(json, limit.values):
        raise AnswersTooLarge(f"The answers to this item may hold at most {limit.values:,} JSON values.")
