"""Whether an item's answers so far leave its consensus unsure."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median_low
from typing import Any

from annotation.quality.ratings import level_of
from annotation.schemes.engine import Question, Scheme

# A share, not a count: nearly every long conversation has one turn in dispute.
MOST_UNSETTLED = 0.2
# On a scale of at least this many points, neighbouring points agree.
LONG_SCALE = 5
NUMBER_TOLERANCE = 0.1


def compared_questions(scheme: Scheme) -> dict[str, Question]:
    """Without derived questions, which would count their source twice."""
    return {
        key: question
        for key, question in scheme.leaves.items()
        if level_of(question) not in (None, "spans") and question.type != "derived"
    }


def is_unsure(questions: dict[str, Question], answers: Iterable[tuple[int | None, str, Any]]) -> bool:
    """Takes every rater's (turn, question, value). What only one was asked is judged by its parent."""
    votes: dict[tuple[int | None, str], list[Any]] = defaultdict(list)
    for turn, key, value in answers:
        votes[turn, key].append(value)
    settled = [
        _has_majority(questions[key], given) for (_turn, key), given in votes.items() if len(given) > 1
    ]
    return settled.count(False) > MOST_UNSETTLED * len(settled)


def is_near(question: Question, value: Any, other: Any) -> bool:
    if question.type == "scale" and question.max - question.min + 1 >= LONG_SCALE:
        return bool(abs(value - other) <= 1)
    if question.type == "number":
        return bool(abs(value - other) <= NUMBER_TOLERANCE * max(abs(value), abs(other)))
    return bool(value == other)


def _has_majority(question: Question, values: list[Any]) -> bool:
    if question.type == "multi":
        ticks = Counter(choice for value in values for choice in value)
        return all(2 * count != len(values) for count in ticks.values())
    is_ordered = question.type in ("scale", "number")
    leader = median_low(values) if is_ordered else max(values, key=values.count)
    return 2 * sum(is_near(question, value, leader) for value in values) > len(values)
