"""Prediction-powered inference (Angelopoulos et al., PPI++) for a ratio, with the conversation as the unit.

The model labels every conversation and people a random sample. The model's errors in the sample correct its
totals, so the estimate is right however biased the model is, and a good model only makes it tighter.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from annotation.quality.stats.intervals import wilson
from annotation.reports.analyses.intervals import Estimate

# With fewer, the model's weight and the variance are themselves too unsure.
FEWEST_SAMPLED = 10


class Totals(NamedTuple):
    """For each conversation: the sum of a value over its answered turns, and the number of those turns."""

    sums: NDArray[Any]
    turns: NDArray[Any]


def estimate(
    people: Totals, model: Totals | None, sampled: NDArray[Any], corpus: int, *, is_share: bool = True
) -> Estimate:
    """What people would find in all `corpus` conversations. Without `model`, from their sample alone.

    `model` has a row for each conversation, and `sampled` says which of those `people`'s rows are.
    """
    size, turns = len(sampled), float(people.turns.sum())
    if not turns:
        return Estimate(None)
    ratio = float(people.sums.sum()) / turns
    if size < FEWEST_SAMPLED:
        return Estimate(ratio)
    errors, freedom = people.sums - ratio * people.turns, size - 1
    if model is not None:
        predicted = model.sums - ratio * model.turns
        seen = predicted[sampled] - predicted[sampled].mean()
        if (spread := float(seen @ seen)) > 1e-9:
            weight = float(np.clip(errors @ seen / spread, 0, 1))
            ratio += weight * float(predicted.mean() - predicted[sampled].mean()) * size / turns
            errors, freedom = errors - weight * seen, size - 2
    # One imagined error, or a sample in which the model never slipped would claim certainty.
    variance = (1 - size / corpus) * size * (float(errors @ errors) + 1) / freedom / turns**2
    if is_share:
        return _share(min(max(ratio, 0.0), 1.0), variance, _student(freedom), turns * corpus / size)
    reach = _student(freedom) * variance**0.5
    return Estimate(ratio, (ratio - reach, ratio + reach))


def _student(freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


def _share(value: float, variance: float, quantile: float, corpus_turns: float) -> Estimate:
    """Wilson's interval at the sample size that has this variance: a rare label's interval is lopsided."""
    if not variance:
        return Estimate(value, (value, value))
    spread = max(value * (1 - value), variance**0.5, 1 / corpus_turns)
    low, high = wilson(value, spread / variance, quantile)
    return Estimate(value, (min(low, value), max(high, value)))
