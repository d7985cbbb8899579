"""The clustered p: a difference between groups, over a variance that allows for clusters and for raters.

It is the F form of Rao and Scott's second-order correction. Each group has its own design effect, as it has
its own variance in Welch's test, and the degrees of freedom are Satterthwaite's.
"""

from collections.abc import Hashable
from enum import Enum, auto
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from annotation.reports.analyses.intervals import FEWEST_CLUSTERS
from annotation.reports.codes import by_code, numbered, size_of
from annotation.reports.panels import Panels

# Handing work out at random leaves raters a little uneven between groups, which the clusters' variance holds.
# This is how many times that unevenness calls for a variance of their own.
UNEVEN_RATERS = 2
FEWEST_RATER_FREEDOM = 2
_CLUSTERS_A_STEP = 10_000

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


class Cluster(NamedTuple):
    """A contributor or a conversation, with who rated the observation and how much of a turn it is."""

    unit: Hashable
    raters: frozenset[str] = frozenset()
    weight: float = 1.0


class Obstacle(Enum):
    FEW_CLUSTERS = auto()
    FEW_RATERS = auto()
    NO_SPREAD = auto()


class ClusteredTest(NamedTuple):
    p: float | None
    obstacle: Obstacle | None = None
    allows_for_raters: bool = False


def clustered_test(
    groups: Codes, units: Codes, weights: Floats, raters: Panels, values: Codes, scores: Floats
) -> ClusteredTest:
    """`scores` has a row for each value, and the other arguments an entry for each observation.

    Each group's squared sum of centred scores over its size adds up to chi-square, or to a multiple of H.
    """
    from scipy import special

    cells = _Cells(groups, units, weights, values, scores)
    crowd = _rater_variance(cells, raters)
    if np.bincount(cells.group).min() < FEWEST_CLUSTERS:
        return ClusteredTest(None, Obstacle.FEW_CLUSTERS, bool(crowd))
    if isinstance(crowd, Obstacle):
        return ClusteredTest(None, crowd, True)
    variance, dimensions, freedom = cells.variance()
    added, doubt = crowd or (0.0, 0.0)
    if variance < 1e-12:
        return ClusteredTest(None, Obstacle.NO_SPREAD, bool(crowd))
    freedom = (variance + added) ** 2 / (variance**2 / freedom + doubt)
    # The columns' variances are pooled, so each adds its degrees of freedom.
    pooled = max(1, dimensions / (len(cells.totals) - 1))
    statistic = cells.totals @ (cells.means**2).sum(axis=1) / (variance + added)
    return ClusteredTest(float(special.fdtrc(dimensions, freedom * pooled, statistic)), None, bool(crowd))


def _sums(rows: Codes, values: Floats) -> Floats:
    return np.column_stack([np.bincount(rows, column) for column in values.T]).astype(float)


class _Cells:
    """A cell is what one cluster has in one group."""

    def __init__(self, groups: Codes, units: Codes, weights: Floats, values: Codes, scores: Floats) -> None:
        self.of_observation = cell = numbered(units, groups)
        self.unit, self.group = (by_code(cell, each).astype(np.intp) for each in (units, groups))
        self.weights = weights
        self.sizes, self.totals = np.bincount(cell, weights), np.bincount(groups, weights)
        table = np.array(
            [
                np.bincount(values[groups == at], weights[groups == at], len(scores))
                for at in range(len(self.totals))
            ]
        )
        scores = scores - np.average(scores, axis=0, weights=table.sum(axis=0))
        self.means = table @ scores / self.totals[:, None]
        # By group, value and column.
        within = scores - self.means[:, None]
        self.residuals = np.empty((len(self.sizes), scores.shape[1]))
        for at in range(scores.shape[1]):
            self.residuals[:, at] = np.bincount(cell, weights * within[groups, values, at])
        self.spread = np.average(scores**2, axis=0, weights=table.sum(axis=0))
        self.spreads = (table[:, :, None] * within**2).sum(axis=1) / self.totals[:, None]

    def variance(self) -> tuple[float, float, float]:
        """What the statistic comes to by chance, and the degrees of freedom of each."""
        from scipy import sparse

        groups, columns = self.means.shape
        # A group that happens to have few of a rare label would otherwise look surer for it.
        varies = self.spreads > 1e-9 * self.spread
        scale = np.sqrt(np.divide(self.spread, self.spreads, out=np.zeros(varies.shape), where=varies))
        roots = np.sqrt(self.totals / self.totals.sum())
        covariance, noise = np.zeros((groups * columns, groups * columns)), 0.0
        # Some clusters at a time, since there may be a million. Their cells are in order.
        bounds = self.unit.searchsorted(range(0, size_of(self.unit) + _CLUSTERS_A_STEP, _CLUSTERS_A_STEP))
        for rows in starmap(slice, pairwise(bounds)):
            unit, group = self.unit[rows] % _CLUSTERS_A_STEP, self.group[rows]
            parts = (
                self.residuals[rows] * scale[group] / np.sqrt(self.totals[group] - self.sizes[rows])[:, None]
            )
            places = group[:, None] * columns + np.arange(columns)
            shape = (size_of(unit), groups * columns)
            by_unit = sparse.csr_array((parts.ravel(), (np.repeat(unit, columns), places.ravel())), shape)
            covariance += (by_unit.T @ by_unit).toarray()
            shared = _sums(unit, parts * roots[group, None])
            squares = np.bincount(unit, (parts**2).sum(axis=1)) - (shared**2).sum(axis=1)
            noise += float(squares @ squares)
        # One with no spread of its own takes the largest design effect among the others.
        own = covariance.diagonal().reshape(groups, columns)
        own = np.where(varies, own, np.maximum(own.max(axis=0), self.spread))
        np.fill_diagonal(covariance, own.ravel())
        centring = np.kron(np.eye(groups) - np.outer(roots, roots), np.eye(columns))
        covariance = centring @ covariance @ centring
        variance = float(covariance.trace())
        if variance < 1e-12:
            return 0.0, 1.0, 1.0
        # Without each cluster's product with itself, few clusters would seem to span few dimensions.
        dimensions = (variance**2 - noise) / max(float((covariance**2).sum()) - noise, 1e-300)
        weights = (1 - roots**2) * own.sum(axis=1)
        # Large clusters hold more than their share of the variance. The power was chosen by simulation.
        loads = self.sizes**1.25
        each = np.maximum(np.bincount(self.group, loads) ** 2 / np.bincount(self.group, loads**2) - 1, 1)
        sizes = np.bincount(self.unit, self.sizes)
        freedom = min(weights.sum() ** 2 / (weights**2 / each).sum(), sizes.sum() ** 2 / (sizes @ sizes) - 1)
        return variance, min(max(dimensions, 1), (groups - 1) * max(columns - 1, 1)), max(float(freedom), 1)


def _rater_variance(cells: _Cells, raters: Panels) -> tuple[float, float] | Obstacle | None:
    """What raters add to the variance, and half the variance of that. None where groups share them evenly."""
    from scipy import sparse

    used = raters.used()
    counts, members = raters.seats(used)
    if not len(members):
        return None
    rows, members = np.repeat(used, counts), numbered(members)
    seats = sparse.csr_array((1 / raters.sizes[rows], (rows, members)), (size_of(used), size_of(members)))
    # By cell and rater: how many of its observations are owed to them.
    rated = numbered(cells.of_observation, raters.codes)
    whose = by_code(rated, cells.of_observation), by_code(rated, raters.codes)
    work = sparse.csr_array((np.bincount(rated, cells.weights), whose)) @ seats
    del rated, whose, seats, rows, members

    def imbalance(owners: Codes) -> float:
        """The statistic's mean if each owner drew its own raters, with a leniency of variance 1."""
        count, places = len(cells.totals), np.arange(len(owners))
        apart = sparse.csr_array((cells.totals[cells.group] ** -0.5, (owners * count + cells.group, places)))
        together = sparse.csr_array((np.ones(len(owners)), (owners, places)))
        return float((apart @ work).power(2).sum() - (together @ work).power(2).sum() / cells.totals.sum())

    whole, by_chance = imbalance(np.zeros_like(cells.unit)), imbalance(cells.unit)
    if whole <= UNEVEN_RATERS * by_chance + 1e-6:
        return None
    found = _leniency(cells, sparse.diags_array(1 / cells.sizes) @ work)
    if found is None:
        return Obstacle.FEW_RATERS
    return found[0] * (whole - by_chance), found[1] * (whole - by_chance) ** 2


def _leniency(cells: _Cells, shares: Any) -> tuple[float, float] | None:
    """The variance between raters, and half the variance of that estimate.

    Haseman and Elston's regression: within a group, cells are alike as far as they had the same raters.
    """
    from scipy import sparse

    counts, places = np.bincount(cells.group), np.arange(len(cells.group))
    usual = (sparse.csr_array((1 / counts[cells.group], (cells.group, places))) @ shares).toarray()
    means = cells.residuals / cells.sizes[:, None]
    means -= (_sums(cells.group, means) / counts[:, None])[cells.group]
    # The overlaps of every two cells, centred within groups, would be too many to hold. These are their sums.
    with_usual, among_usual = shares @ usual.T, usual @ usual.T
    own = (
        shares.power(2).sum(axis=1)
        - 2 * with_usual[places, cells.group]
        + among_usual.diagonal()[cells.group]
    )
    squared = (
        (shares.T @ shares).power(2).sum()
        - 2 * counts @ (with_usual**2).sum(axis=0)
        + counts @ among_usual**2 @ counts
    )
    unbiased = own * (counts / np.maximum(counts - 1, 1))[cells.group]
    evidence = squared - own @ unbiased
    if evidence < 1e-6 or own.sum() ** 2 / squared < FEWEST_RATER_FREEDOM:
        return None
    squares = (means**2).sum(axis=1)
    variance = max(float(((shares.T @ means) ** 2).sum() - unbiased @ squares) / evidence, 0.0)
    noise = max(float(squares.mean() - variance * own.mean()), 0.0)
    return variance, float((variance * squared / own.sum() + noise) ** 2 / evidence)
