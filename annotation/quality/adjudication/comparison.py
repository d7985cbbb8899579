"""Which questions on one turn need a reviewer, and what the decisions so far imply. No database here."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean
from typing import Any

from annotation.models.quality import ALWAYS_REVIEWED, DisputeState
from annotation.schemes.engine import Question, Scheme
from annotation.schemes.engine.answers import is_on


@dataclass
class TurnComparison:
    states: dict[str, DisputeState] = field(default_factory=dict)
    # The decisions in force and the values derived from them. None is "no answer".
    resolved: dict[str, Any] = field(default_factory=dict)
    # For each key of `resolved`, the question that was decided.
    origins: dict[str, str] = field(default_factory=dict)
    ruled_out: set[str] = field(default_factory=set)


def has_distance(question: Question) -> bool:
    """Two people never write the same words, so those say nothing of how far apart they are."""
    return any(not part.is_free_text for part in question.questions or [question])


def disagreement(question: Question, values: Sequence[Any], raters: int) -> float:
    """The mean distance between two raters. A question that nobody was asked comes first."""
    if values and question.type in ("spans", "group"):
        # To list nothing is an answer too, though none is stored.
        values = [*values, *[[]] * (raters - len(values))]
    if len(values) < 2:
        return 0.0 if values else 1.0
    return round(fmean(_distance(question, *pair) for pair in combinations(values, 2)), 6)


def _distance(question: Question, one: Any, other: Any) -> float:
    if question.type in ("scale", "number"):
        return float(abs(one - other) / (question.max - question.min))
    if question.type == "spans":
        one, other = ({at for s in spans for at in range(s["start"], s["end"])} for spans in (one, other))
    if question.type in ("multi", "spans"):
        return len(set(one) ^ set(other)) / (len({*one, *other}) or 1)
    if question.type == "group":
        one, other = _fields(question, one), _fields(question, other)
        return ((one - other) + (other - one)).total() / ((one | other).total() or 1)
    return float(has_distance(question) and one != other)


def _fields(group: Question, entries: Sequence[Mapping[str, Any]]) -> Counter[tuple[str, str]]:
    keys = [part.key for part in group.questions if not part.is_free_text and part.type != "derived"]
    return Counter((key, repr(entry[key])) for entry in entries for key in keys if key in entry)


def compare(
    scheme: Scheme,
    ratings: Mapping[str, Sequence[Any]],
    decided: Mapping[str, Any],
    *,
    options: Collection[str] = (),
    is_complete: bool = True,
) -> TurnComparison:
    """`decided` has None for a question that was found ambiguous."""
    result = TurnComparison()
    known: dict[str, Any] = {}
    unsettled: set[str] = set()
    for question in scheme.questions:
        if question.about == "person":
            continue
        when = question.when
        is_waiting = when is not None and when.question in unsettled
        is_asked = when is None or when.holds(known)
        follows_decision = when is not None and when.question in result.resolved
        for leaf in question.questions if question.type == "scores" else [question]:
            key, values = leaf.key, ratings.get(leaf.key, ())
            is_disputed = bool(values) and (
                leaf.type in ALWAYS_REVIEWED or any(value != values[0] for value in values)
            )
            if not is_asked:
                if is_waiting:
                    unsettled.add(key)
                elif follows_decision or (when and when.question in result.ruled_out):
                    result.ruled_out.add(key)
                if key in decided:
                    result.states[key] = DisputeState.MOOT
                elif is_waiting and is_disputed and is_complete and leaf.type != "derived":
                    result.states[key] = DisputeState.WAITING
            elif leaf.type == "derived":
                _derive(leaf, result, known, unsettled, values)
            elif key in decided:
                result.states[key] = DisputeState.SETTLED
                result.resolved[key], result.origins[key] = decided[key], key
                if decided[key] is not None:
                    known[key] = decided[key]
            elif is_disputed or (not values and follows_decision and _is_owed(question, options)):
                unsettled.add(key)
                if is_complete:
                    result.states[key] = DisputeState.OPEN
            elif values:
                known[key] = values[0]
        if _is_all_zero(question, known):
            for part in question.questions:
                if part.key not in decided:
                    del known[part.key]
                    unsettled.add(part.key)
                    if is_complete:
                        result.states[part.key] = DisputeState.OPEN
    return result


def _is_all_zero(question: Question, known: Mapping[str, Any]) -> bool:
    """No rater could submit that, so the consensus withholds even the parts on which all gave 0."""
    is_required_scores = question.type == "scores" and question.required
    return is_required_scores and all(known.get(part.key) == 0 for part in question.questions)


def _is_owed(question: Question, options: Collection[str]) -> bool:
    return question.required and is_on(question, options) and not question.all_needs


def _derive(
    question: Question,
    result: TurnComparison,
    known: dict[str, Any],
    unsettled: set[str],
    values: Sequence[Any],
) -> None:
    key, source = question.key, question.source or ""
    if source in result.resolved:
        value = question.mapping.get(known[source], question.otherwise) if source in known else None
        result.resolved[key], result.origins[key] = value, result.origins[source]
    elif source in unsettled:
        if len(set(values)) != 1:
            unsettled.add(key)
            return
        value = values[0]
    else:
        value = question.mapping.get(known.get(source, ""), question.otherwise) if values else None
    if value is not None:
        known[key] = value
