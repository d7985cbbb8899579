"""Krippendorff's alpha, as a function of how many times each group of units is counted.

Sums are taken for each group once, so that a resample costs a product of small matrices.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from annotation.quality.stats import interpretation
from annotation.quality.stats.distances import (
    BLOCK,
    Distance,
    PairByPair,
    Spans,
    Squared,
    distance_for,
    middle_ranks,
)
from annotation.quality.stats.intervals import Statistic, bootstrap_interval, deal_groups
from annotation.quality.stats.table import Floats, Ints, RatingTable, is_first, narrow

MAX_EXACT_VALUES = 1000
FEW_CASES = 5
RARE_SHARE = 0.2


@dataclass(frozen=True)
class Alpha:
    value: float | None
    ci: tuple[float, float] | None
    # Why the value, or else the interval, is None.
    reason: str | None = None


def estimate_alpha(table: RatingTable, resamples: int, seed: int) -> Alpha:
    """The table must hold only units with two answers or more."""
    if not len(table.unit):
        return Alpha(None, None, interpretation.NO_OVERLAP)
    marked = table.level == "spans" and table.labels[table.value[0]]
    if np.count_nonzero(table.totals) == 1 and not marked:
        return Alpha(None, None, interpretation.NO_VARIATION)
    if len(table.sizes) == 1:
        return Alpha(None, None, interpretation.ONE_UNIT)
    group = narrow(deal_groups(table.clusters, seed))[table.cluster_of_unit]
    groups = int(group.max()) + 1
    statistic = _ordinal(table, group) if table.level == "ordinal" else _fixed_distance(table, group)
    value = float(statistic(np.ones((1, groups)))[0])
    if not np.isfinite(value):
        return Alpha(None, None, interpretation.NO_VARIATION)
    if _is_rare(table):
        return Alpha(value, None, interpretation.RARE)
    if resamples < 1:
        return Alpha(value, None, interpretation.NO_RESAMPLES)
    if groups == 1:
        return Alpha(value, None, interpretation.ONE_CLUSTER)
    ci = bootstrap_interval(statistic, value, groups, resamples, seed)
    if ci and ci[1] - ci[0] < 1e-9:
        return Alpha(value, None, interpretation.NO_SPREAD)
    return Alpha(value, ci, None if ci else interpretation.UNSTABLE)


def _is_rare(table: RatingTable) -> bool:
    """Alpha then rests on a handful of conversations, however many were labelled."""
    units = table.unit[table.value != table.totals.argmax()]
    others = units[is_first(units)]
    clusters = np.count_nonzero(is_first(table.cluster_of_unit[others]))
    return 0 < len(others) <= RARE_SHARE * len(table.sizes) and bool(clusters < FEW_CASES)


def _alpha(answers: Floats, observed: Floats, expected: Floats) -> Floats:
    """`expected` sums the distance over all ordered pairs of answers."""
    return 1 - (answers - 1) * observed / np.where(expected > 0, expected, np.nan)


def _fixed_distance(table: RatingTable, group: Ints) -> Statistic:
    distance = distance_for(table)
    answers = _sum_units(table, group, lambda part: part.sizes)
    observed = _sum_units(table, group, lambda part: distance.within_units(part) / (part.sizes - 1))
    expected = _expected(table, distance, group, answers)
    return lambda weights: _alpha(weights @ answers, weights @ observed, expected(weights))


def _expected(table: RatingTable, distance: Distance, group: Ints, answers: Floats) -> Statistic:
    def summed(by_value: Any) -> Floats:
        return _sum_units(table, group, lambda part: np.bincount(part.unit, by_value[part.value]))

    if isinstance(distance, Squared):
        moments = np.stack([answers, summed(distance.points), summed(distance.points**2)])

        def from_moments(weights: Floats) -> Floats:
            n, total, squares = moments @ weights.T
            spread = n * squares - total**2
            return np.where(spread > 1e-12 * n * squares, 2 * spread, 0)

        return from_moments
    if isinstance(distance, Spans):
        empty = summed(distance.size == 0)
        return lambda weights: _pairs(weights @ answers) - _pairs(weights @ empty)
    used = np.flatnonzero(table.totals)
    if len(used) > MAX_EXACT_VALUES:
        # Exact for the sample, and right to first order for a resample, which would cost values² each.
        apart = summed(distance.to_all(used, used, table.totals[used])[_places(table)])

        def to_first_order(weights: Floats) -> Floats:
            scale = weights @ answers / answers.sum()
            return scale * (2 * (weights @ apart) - scale * apart.sum())

        return to_first_order
    counts = _by_group(table, group)
    grid = distance.grid(used, used) if isinstance(distance, PairByPair) else 1 - np.eye(len(used))

    def from_counts(weights: Floats) -> Floats:
        totals = weights @ counts
        return ((totals @ grid) * totals).sum(axis=1)

    return from_counts


def _ordinal(table: RatingTable, group: Ints) -> Statistic:
    """The distance depends on how common each value is, so every resample ranks the values afresh."""
    place = _places(table)
    groups, width = int(group.max()) + 1, int(place[-1]) + 1
    if max(groups, 250) * width * (width - 1) // 2 > 2 * BLOCK:
        return _ordinal_with_many_values(table, group, place[table.value])
    counts = _by_group(table, group)
    low, high = np.triu_indices(width, 1)
    column = np.zeros((width, width), dtype=np.intp)
    column[low, high] = np.arange(len(low))
    together = np.zeros((groups, len(low)))
    for units, part in table.parts():
        cells = part.cells
        code = place[cells.value]
        for i, j in cells.pairs():
            share = 2 * cells.tally[i] * cells.tally[j] / (part.sizes[cells.unit[i]] - 1)
            np.add.at(together, (group[units][cells.unit[i]], column[code[i], code[j]]), share)

    def statistic(weights: Floats) -> Floats:
        totals = weights @ counts
        ranks, n = middle_ranks(totals), totals.sum(axis=1)
        observed = ((weights @ together) * (ranks[:, low] - ranks[:, high]) ** 2).sum(axis=1)
        return _alpha(n, observed, 2 * n * (totals * (ranks - n[:, None] / 2) ** 2).sum(axis=1))

    return statistic


def _ordinal_with_many_values(table: RatingTable, group: Ints, value: Ints) -> Statistic:
    group_by_rank = group[table.unit][np.argsort(value, kind="stable")]
    ends = np.cumsum(np.bincount(value))
    edges = None if len(ends) == len(value) else np.concatenate([[0], ends])
    starts = np.cumsum(table.sizes) - table.sizes
    # Units of one size form a rectangle, whose columns sum far faster than ragged runs do.
    blocks = []
    for size in np.unique(table.sizes).tolist():
        units = np.flatnonzero(table.sizes == size)
        blocks.append((size, group[units], value[starts[units] + np.arange(size)[:, None]]))
    running = np.zeros(len(value) + 1, dtype=np.int32)

    def one(weights: Floats) -> tuple[float, float, float]:
        np.cumsum(weights.astype(np.int32).take(group_by_rank, mode="clip"), out=running[1:], dtype=np.int32)
        below = running if edges is None else running.take(edges, mode="clip")
        n = int(running[-1])
        # Twice the middle rank, from its mean: whole numbers, and alpha ignores the scale.
        ranks = below[1:] + below[:-1] - n
        observed = squares = 0.0
        for size, groups, codes in blocks:
            x, weight = ranks.take(codes, mode="clip").astype(float), weights.take(groups, mode="clip")
            sums, squared = x.sum(axis=0), np.einsum("ij,ij->j", x, x)
            squares += float(np.einsum("i,i", weight, squared))
            observed += 2 * float(np.einsum("i,i", weight, size * squared - sums * sums)) / (size - 1)
        return n, observed, 2 * n * squares

    return lambda weights: _alpha(*np.array([one(row) for row in weights]).T)


def _places(table: RatingTable) -> Ints:
    """For each value that was given, its place among those."""
    return np.cumsum(table.totals > 0) - 1


def _sum_units(table: RatingTable, group: Ints, of_units: Callable[[RatingTable], Any]) -> Floats:
    sums = np.zeros(int(group.max()) + 1)
    for units, part in table.parts():
        sums += np.bincount(group[units], of_units(part), len(sums))
    return sums


def _by_group(table: RatingTable, group: Ints) -> Floats:
    """Groups by the values that were given: how many answers."""
    place = _places(table)
    counts = np.zeros((int(group.max()) + 1, place[-1] + 1))
    for units, part in table.parts():
        cell = group[units].astype(np.intp)[part.unit] * counts.shape[1] + place[part.value]
        np.add.at(counts.reshape(-1), cell, 1.0)
    return counts


def _pairs(n: Floats) -> Floats:
    return n * (n - 1)
