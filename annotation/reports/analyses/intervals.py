"""95% intervals from a jackknife over clusters: the contributors or conversations that were sampled.

Given each observation's raters, they also allow for other raters being stricter or more lenient.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from annotation.quality.stats.intervals import wilson
from annotation.reports.analyses.leniency import leniency
from annotation.reports.codes import (
    numbered,
)
from annotation.reports.panels import Panel, Panels

# With fewer, their spread is itself too unsure.
FEWEST_CLUSTERS = 5
_NO_VARIANCE = 1e-20

Interval = tuple[float, float]
Clusters = Sequence[int] | NDArray[Any]
Raters = Sequence[Panel] | Panels


class Estimate(NamedTuple):
    value: float | None
    interval: Interval | None = None


class Jackknife(NamedTuple):
    """The mean of each column and its variance, which is None with too few clusters."""

    means: NDArray[Any]
    variances: NDArray[Any] | None
    # As many equal clusters as would tell as much: Kish's effective number.
    clusters: float
    # Of each variance.
    freedoms: NDArray[Any]


def mean(
    clusters: Clusters, values: ArrayLike, weights: ArrayLike | None = None, raters: Raters = ()
) -> Estimate:
    """The arguments are parallel, with an entry for each observation. See `findings.clusters_of`."""
    if not len(clusters):
        return Estimate(None)
    column = np.asarray(values, dtype=float).reshape(-1, 1)
    found = jackknife(clusters, column, weights, raters)
    value = float(found.means[0])
    # Equal values do not show how far others might differ.
    if found.variances is None or found.variances[0] < _NO_VARIANCE:
        return Estimate(value)
    reach = student(found.freedoms[0]) * float(found.variances[0]) ** 0.5
    return Estimate(value, (max(value - reach, float(column.min())), min(value + reach, float(column.max()))))


def share(
    clusters: Clusters, hits: ArrayLike, weights: ArrayLike | None = None, raters: Raters = ()
) -> Estimate:
    return shares(clusters, np.asarray(hits).reshape(-1, 1), weights, raters)[0]


def shares(
    clusters: Clusters,
    hits: NDArray[Any],
    weights: ArrayLike | None = None,
    raters: Raters = (),
) -> list[Estimate]:
    """One for each column of `hits`: Wilson's interval, at the sample size that has the share's variance."""
    if not len(clusters):
        return [Estimate(None)] * hits.shape[1]
    found = jackknife(clusters, hits, weights, raters)
    values = [float(value) for value in found.means.clip(0, 1)]
    if found.variances is None:
        return [Estimate(value) for value in values]
    estimates = []
    for value, variance, freedom in zip(values, found.variances, found.freedoms, strict=True):
        if variance < _NO_VARIANCE:
            # A label that nobody gave may be one that fills whole clusters.
            low, high = wilson(value, found.clusters)
        else:
            low, high = wilson(value, value * (1 - value) / float(variance), student(freedom))
        estimates.append(Estimate(value, (min(low, value), max(high, value))))
    return estimates


def jackknife(
    clusters: Clusters,
    values: NDArray[Any],
    weights: ArrayLike | None = None,
    raters: Raters = (),
) -> Jackknife:
    """Leaves out each cluster in turn. `values` has a row for each observation."""
    weight = np.ones(len(clusters)) if weights is None else np.asarray(weights, dtype=float)
    cluster = numbered(clusters)
    sizes = np.bincount(cluster, weight)
    total, count = sizes.sum(), np.count_nonzero(sizes)
    means, variances = np.zeros((2, values.shape[1]))
    # A column at a time, since there may be millions of rows.
    for index, column in enumerate(values.T):
        sums = np.bincount(cluster, weight * column)
        means[index] = sums.sum() / total
        if count >= FEWEST_CLUSTERS:
            shifts = (sums - sizes * means[index]) / (total - sizes)
            variances[index] = (shifts**2).sum() * (count - 1) / count
    effective = float(total**2 / (sizes @ sizes))
    freedoms = np.full(len(means), max(effective - 1, 1))
    if count < FEWEST_CLUSTERS:
        return Jackknife(means, None, effective, freedoms)
    # Clusters that happen to agree exactly are no surer than their observations taken apart.
    for index in np.flatnonzero(variances < _NO_VARIANCE).tolist():
        variances[index] = ((weight * (values[:, index] - means[index])) ** 2).sum() / total**2
    residuals = (column - centre for column, centre in zip(values.T, means, strict=True))
    if len(raters) and (crowd := leniency(cluster, Panels.of(raters), weight / total, residuals)):
        doubts = np.maximum(variances**2 / freedoms + crowd.doubts, _NO_VARIANCE**2)
        variances = variances + crowd.variances
        # Satterthwaite's, but never fewer than those of the fewer of clusters and raters.
        freedoms = np.clip(variances**2 / doubts, np.minimum(freedoms, crowd.freedom), freedoms)
    return Jackknife(means, variances, effective, freedoms)


def student(freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(freedom, 1), 0.975))


def skewed_mean(clusters: Clusters, values: ArrayLike) -> Estimate:
    """As `intervals.mean`, with Hall's (1992) transformation for the skew among the clusters."""
    plain = mean(clusters, values)
    if plain.value is None or plain.interval is None:
        return plain
    column = np.asarray(values, dtype=float)
    residuals = np.bincount(numbered(clusters), column - plain.value)
    count, squares = len(residuals), float(residuals @ residuals)
    # That of the mean, with the usual correction for a small sample.
    skew = (
        float((residuals**3).sum()) / max(squares, 1e-12) ** 1.5 * (count * (count - 1)) ** 0.5 / (count - 2)
    )
    if abs(skew) < 1e-6:
        return plain
    found = jackknife(clusters, column[:, None])
    assert found.variances is not None
    reach = student(found.freedoms[0]) * np.array([1, -1])
    ends = plain.value - found.variances[0] ** 0.5 * 3 / skew * (np.cbrt(1 + skew * (reach - skew / 6)) - 1)
    low, high = ends.clip(column.min(), column.max()).tolist()
    return Estimate(plain.value, (low, high))
