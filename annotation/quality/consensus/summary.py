"""The counts that the consensus page and its REST call show."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from annotation.models.quality import LOW_CONFIDENCE, Reason
from annotation.quality.consensus.outcomes import SINGLE, Outcomes, Unit, standing_values
from annotation.schemes.engine import Question


class Summary:
    """One question's, added up a few conversations at a time."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._counts: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self._labels: Counter[Any] = Counter()

    def add(self, outcomes: Outcomes, adjudicated: Mapping[Unit, Any], ambiguous: Collection[Unit]) -> None:
        """A decision that there is no answer, such as no evidence, is null too, but it is resolved."""
        standing = standing_values(outcomes, adjudicated)
        values = [value for value in standing.values() if value is not None]
        by_hand = [unit for unit in adjudicated if unit in standing]
        nulls = [unit for unit in by_hand if adjudicated[unit] is None]
        undecided = sum(unit in ambiguous for unit in nulls)
        by_vote = [outcome for unit, outcome in outcomes.items() if unit not in adjudicated]
        self._counts.update(
            units=len(standing),
            resolved=len(values) + len(nulls) - undecided,
            adjudicated=len(by_hand) - undecided,
            ambiguous=undecided,
            single=sum(each.method == SINGLE for each in by_vote),
            low_confidence=sum(
                each.confidence is not None and each.confidence < LOW_CONFIDENCE for each in by_vote
            ),
        )
        self._reasons.update(outcome.reason for outcome in by_vote)
        if self._question.is_countable:
            is_multi = self._question.type == "multi"
            self._labels.update([key for value in values for key in value] if is_multi else values)

    def figures(self) -> dict[str, Any]:
        """`units` is `resolved` plus `ambiguous` plus all that is `open`."""
        resolved, labels = self._counts["resolved"], self._labels
        return {
            **self._counts,
            "open": {reason: self._reasons[reason] for reason in Reason.values if reason != Reason.MOOT},
            "labels": [
                {
                    "value": value,
                    "count": labels[value],
                    "share": labels[value] / resolved if resolved else None,
                }
                for value in (self._question.values if self._question.is_countable else ())
            ],
        }
