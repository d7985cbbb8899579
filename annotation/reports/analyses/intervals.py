"""Seeded 95% intervals. Turns of one conversation are alike, so whole conversations are resampled."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from annotation.quality.stats.wilson import Z_95, wilson

RESAMPLES = 1000
SEED = 0
# With fewer conversations a bootstrap has too little to draw from.
FEWEST_CONVERSATIONS = 5
# More conversations than this are dealt at random into as many lots, which are as independent as they are.
MAX_LOTS = 1000

Interval = tuple[float, float]


class Estimate(NamedTuple):
    value: float | None
    interval: Interval | None = None


def mean(conversations: Sequence[int], values: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """The arguments are parallel, with an entry for each observation."""
    return means(conversations, np.asarray(values, dtype=float).reshape(-1, 1), weights)[0]


def share(conversations: Sequence[int], hits: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    return shares(conversations, np.asarray(hits, dtype=float).reshape(-1, 1), weights)[0]


def means(
    conversations: Sequence[int], values: NDArray[Any], weights: ArrayLike | None = None
) -> list[Estimate]:
    """One for each column of `values`, which has a row for each observation."""
    if not len(conversations):
        return [Estimate(None)] * values.shape[1]
    weight = np.ones(len(conversations)) if weights is None else np.asarray(weights, dtype=float)
    distinct, lot = np.unique(conversations, return_inverse=True)
    random = np.random.default_rng(SEED)
    if len(distinct) > MAX_LOTS:
        lot = random.permutation(len(distinct))[lot] % MAX_LOTS
    sizes = np.bincount(lot, weight)
    sums = np.column_stack([np.bincount(lot, weight * column) for column in values.T])
    points = sums.sum(axis=0) / sizes.sum()
    if (lots := len(sizes)) < FEWEST_CONVERSATIONS:
        return [Estimate(float(point)) for point in points]
    drawn = random.integers(lots, size=(RESAMPLES, lots)) + lots * np.arange(RESAMPLES)[:, None]
    times = np.bincount(drawn.ravel(), minlength=RESAMPLES * lots).reshape(RESAMPLES, lots).astype(float)
    resampled = (times @ sums) / np.maximum(times @ sizes, 1e-12)[:, None]
    tail = _tail(lots)
    lows, highs = np.quantile(resampled, [tail, 1 - tail], axis=0)
    return [
        Estimate(float(point), (float(min(low, point)), float(max(high, point))))
        for point, low, high in zip(points, lows, highs, strict=True)
    ]


def shares(
    conversations: Sequence[int], hits: NDArray[Any], weights: ArrayLike | None = None
) -> list[Estimate]:
    """As `means`, but never narrower than Wilson's interval: a bootstrap is sure of a label it never saw."""
    size = len(conversations) if weights is None else float(np.sum(weights))
    widened = []
    for value, interval in means(conversations, hits, weights):
        if value is not None and interval is not None:
            value = min(value, 1.0)
            low, high = wilson(value, size)
            interval = (max(0.0, min(low, interval[0], value)), min(1.0, max(high, interval[1], value)))
        widened.append(Estimate(value, interval))
    return widened


def _tail(count: int) -> float:
    """Plain percentiles are too narrow in a small sample. These are Hesterberg's expanded ones."""
    z, freedom = Z_95, count - 1
    # Student's quantile, by the Cornish-Fisher series.
    student = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    return NormalDist().cdf(-student * (count / freedom) ** 0.5)
