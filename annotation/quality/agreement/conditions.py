"""A conditional question's second reading: on every unit, with "not asked" as an answer.

Among those who were asked, alpha hides all disagreement about whether the question applies.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from annotation.quality.ratings import Ratings
from annotation.quality.stats.agreement import agreement_in
from annotation.quality.stats.table import Ints, narrow
from annotation.schemes.engine import Question, Scheme
from annotation.schemes.engine.questions import Condition

# No key has a space, so no answer equals this.
_NOT_ASKED = "not asked"
_ROWS_AT_ONCE = 100_000


def condition_of(scheme: Scheme, question: Question) -> Condition | None:
    """A score has that of its set of scores, and a derived question that of its source."""
    if question.when is None and question.source:
        return condition_of(scheme, scheme.leaves[question.source])
    return (_scores_with(scheme, question) or question).when


def condition_in_words(scheme: Scheme, question: Question) -> str | None:
    if (when := condition_of(scheme, question)) is None:
        return None
    parent = scheme.leaves[when.question]
    if parent.type == "multi":
        words = _("“%(title)s” includes %(any)s") if when.is_ else _("“%(title)s” includes any but %(any)s")
    else:
        words = _("“%(title)s” is %(any)s") if when.is_ else _("“%(title)s” is not %(any)s")
    values = _(" or ").join(f"“{parent.describe(value)}”" for value in when.is_ or when.is_not)
    return words % {"title": parent.title, "any": values}


def not_asked_in_words(counts_as: str) -> str:
    return {
        "zero": _("counting “not asked” as a score of 0"),
        "lowest": _("ranking “not asked” below every answer"),
        "empty": _("counting “not asked” as nothing marked"),
        "category": _("counting “not asked” as an answer of its own"),
    }[counts_as]


def on_all_units(
    scheme: Scheme, question: Question, level: str, ratings: dict[str, Ratings]
) -> dict[str, Any] | None:
    """None if the question has no condition or no answer. One that was asked and left blank stays missing."""
    when, given = condition_of(scheme, question), ratings[question.key]
    if when is None or not given:
        return None
    root = scheme.leaves[when.question]
    while above := condition_of(scheme, root):
        root = scheme.leaves[above.question]
    every, parents = ratings[root.key], ratings[when.question]
    counts_as, filler = _stand_in(scheme, question, level, given)
    values = [*given.values, None, filler]
    # The last is for a parent that has no answer.
    is_asked = np.array([*(when.holds({when.question: value}) for value in parents.values), False])
    code = np.empty(len(every), np.int32)
    for start in range(0, len(every), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        own, parent = (_codes_at(every.only(rows), each) for each in (given, parents))
        code[rows] = np.where(own >= 0, own, len(values) - 1 - is_asked[parent])
    filled = replace(every, code=narrow(code), values=values)
    found = agreement_in(filled.table("ordinal" if level == "interval" else level))
    kept = ("level", "alpha", "ci", "units", "raw", "is_rare", "reading")
    return {name: getattr(found, name) for name in kept} | {"not_asked_as": counts_as}


def _scores_with(scheme: Scheme, question: Question) -> Question | None:
    sets = (each for each in scheme.questions if each.type == "scores")
    return next((each for each in sets if any(part.key == question.key for part in each.questions)), None)


def _codes_at(places: Ratings, given: Ratings) -> Ints:
    """For each of `places`, the code that its annotation gave on its turn, or -1."""
    first, last = places.owner[0], places.owner[-1]
    near = given.only(slice(np.searchsorted(given.owner, first), np.searchsorted(given.owner, last, "right")))
    if not near:
        return np.full(len(places), -1)
    wanted, keys = ((each.owner.astype(np.int64) << 32) + each.turn for each in (places, near))
    order = np.argsort(keys, kind="stable")
    found = order[np.searchsorted(keys[order], wanted, "right") - 1]
    return np.where(keys[found] == wanted, near.code[found], -1)


def _stand_in(scheme: Scheme, question: Question, level: str, given: Ratings) -> tuple[str, Any]:
    if _scores_with(scheme, question) and question.min == 0:
        return "zero", 0
    if level in ("ordinal", "interval"):
        return "lowest", min(given.values) - 1
    if level == "spans":
        return "empty", []
    return "category", [_NOT_ASKED] if level == "masi" else _NOT_ASKED
