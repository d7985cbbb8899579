"""The counts that the consensus page and its REST call show."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from annotation.quality.consensus.models import LOW_CONFIDENCE, Reason
from annotation.quality.consensus.outcomes import SINGLE, Outcomes, Unit, standing_values
from annotation.schemes.engine import Question


def summarise(question: Question, outcomes: Outcomes, adjudicated: Mapping[Unit, Any]) -> dict[str, Any]:
    """`units` is `resolved` plus `ambiguous` plus all that is `open`."""
    standing = standing_values(outcomes, adjudicated)
    values = [value for value in standing.values() if value is not None]
    by_hand = [value for unit, value in adjudicated.items() if unit in standing]
    by_vote = [outcome for unit, outcome in outcomes.items() if unit not in adjudicated]
    reasons = Counter(outcome.reason for outcome in by_vote)
    return {
        "units": len(standing),
        "resolved": len(values),
        "adjudicated": len(by_hand) - by_hand.count(None),
        "ambiguous": by_hand.count(None),
        "single": sum(each.method == SINGLE for each in by_vote),
        "low_confidence": sum(
            each.confidence is not None and each.confidence < LOW_CONFIDENCE for each in by_vote
        ),
        "open": {reason: reasons[reason] for reason in Reason.values if reason != Reason.MOOT},
        "labels": _labels(question, values),
    }


def _labels(question: Question, values: list[Any]) -> list[dict[str, Any]]:
    if not question.is_countable:
        return []
    counts = Counter([key for value in values for key in value] if question.type == "multi" else values)
    return [
        {"value": value, "count": counts[value], "share": counts[value] / len(values) if values else None}
        for value in question.values
    ]
