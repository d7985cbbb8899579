"""Tests of a difference between groups, each with an effect size and a check that keeps clusters whole."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annotation.reports.analyses.significance_clusters import Cluster, Codes, Floats, Obstacle, clustered_test
from annotation.reports.codes import (
    narrow,
    numbered,
    size_of,
)
from annotation.reports.panels import Panels

SMALL = 5

# A group, a value, and the cluster that the observation came from: a `Cluster`, or just its unit.
Observation = tuple[Hashable, Any, Hashable]


@dataclass(frozen=True)
class Result:
    test: str
    count: int
    statistic: float
    freedom: int | None
    p: float
    measure: str
    effect: float
    # Each observation has a cluster to itself and the groups share their raters, so p holds as it is.
    is_independent: bool
    clustered_p: float | None
    # Why there is no clustered p.
    obstacle: Obstacle | None
    # An expected count, or for a test of ranks a group, is under SMALL.
    is_small: bool


def chi_square(observations: "Iterable[Observation] | Sample") -> Result | None:
    """Pearson's, without Yates's correction. None without two groups and two values."""
    from scipy import stats

    sample = Sample.of(observations)
    if sample is None:
        return None
    table = np.zeros((size_of(sample.groups), size_of(sample.values)))
    np.add.at(table, (sample.groups, sample.values), sample.weights)
    statistic, p, freedom, expected = stats.chi2_contingency(table, correction=False)
    effect = np.sqrt(statistic / table.sum() / (min(table.shape) - 1))
    shares = table.sum(axis=0) / table.sum()
    scores = (np.eye(len(shares)) - shares) / np.sqrt(shares)
    return sample.result("Chi-square", statistic, int(freedom), p, "Cramér's V", effect, scores, expected)


def mann_whitney(observations: "Iterable[Observation] | Sample", first: Hashable) -> Result | None:
    """Two-sided, of the group `first` against the rest. The effect is above 0 where `first` is higher."""
    from scipy import stats

    if isinstance(observations, Sample):
        sample = Sample.of(replace(observations, groups=(observations.groups == first).astype(np.int8)))
    else:
        sample = Sample.of(((group == first, *rest) for group, *rest in observations), ordered=True)
    if sample is None:
        return None
    sizes, sums, spread = sample.rank_sums()
    pairs = sizes.prod()
    if (sample.weights == 1).all():
        # SciPy takes no weights, but is exact for small samples.
        statistic, p = stats.mannwhitneyu(
            *(sample.values[sample.groups == group].astype(int) for group in (1, 0))
        )
    else:
        statistic = sums[1] + pairs / 2
        p = 2 * stats.norm.sf(max(abs(sums[1]) - 0.5, 0) / np.sqrt(pairs / sizes.sum() * spread))
    effect = 2 * statistic / pairs - 1
    return sample.result("Mann-Whitney", statistic, None, p, "Rank-biserial r", effect, sample.ranks(), sizes)


def kruskal_wallis(observations: "Iterable[Observation] | Sample") -> Result | None:
    from scipy import stats

    sample = Sample.of(observations, ordered=True)
    if sample is None:
        return None
    sizes, sums, spread = sample.rank_sums()
    statistic = (sums**2 / sizes).sum() / spread
    p, effect = stats.chi2.sf(statistic, len(sizes) - 1), statistic / max(sizes.sum() - 1, 1)
    return sample.result(
        "Kruskal-Wallis", statistic, len(sizes) - 1, p, "Epsilon squared", effect, sample.ranks(), sizes
    )


def holm(ps: Sequence[float]) -> list[float]:
    adjusted, highest = [1.0] * len(ps), 0.0
    for rank, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        highest = max(highest, min(1.0, (len(ps) - rank) * ps[index]))
        adjusted[index] = highest
    return adjusted


def _codes(items: Sequence[Any], ordered: bool) -> Codes:
    code = {item: index for index, item in enumerate(sorted(set(items), key=None if ordered else repr))}
    return np.array([code[item] for item in items], dtype=np.intp)


@dataclass(frozen=True)
class Sample:
    """Observations as columns. The codes of ordered values keep their order."""

    groups: Codes
    values: Codes
    units: Codes
    # A turn's raters share a weight of 1, so that it counts once.
    weights: Floats
    raters: Panels

    @classmethod
    def of(cls, observations: "Iterable[Sequence[Any]] | Sample", ordered: bool = False) -> "Sample | None":
        """With its codes counted from 0. None without two groups and two values."""
        if isinstance(observations, Sample):
            groups, values, units = map(
                numbered, (observations.groups, observations.values, observations.units)
            )
            sample = cls(narrow(groups), narrow(values), units, observations.weights, observations.raters)
        elif columns := list(zip(*observations, strict=True)):
            known = [each if isinstance(each, Cluster) else Cluster(each) for each in columns[2]]
            sample = cls(
                _codes(columns[0], False),
                _codes(columns[1], ordered),
                _codes([each.unit for each in known], False),
                np.array([each.weight for each in known], dtype=float),
                Panels.of(each.raters for each in known),
            )
        else:
            return None
        return sample if size_of(sample.groups) > 1 and size_of(sample.values) > 1 else None

    def rank_sums(self) -> tuple[NDArray[Any], NDArray[Any], float]:
        """Each group's size and sum of centred ranks, and the variance of all ranks, ties included."""
        ranks, sizes = self.ranks()[self.values, 0], np.bincount(self.groups, self.weights)
        spread = self.weights @ ranks**2 / max(sizes.sum() - 1, 1)
        return sizes, np.bincount(self.groups, self.weights * ranks), float(spread)

    def ranks(self) -> Floats:
        """Each value's mid-rank less the mean rank, as one column."""
        counts = np.bincount(self.values, self.weights)
        return np.asarray(np.cumsum(counts) - counts / 2 - counts.sum() / 2, dtype=float)[:, None]

    def result(
        self,
        test: str,
        statistic: float,
        freedom: int | None,
        p: float,
        measure: str,
        effect: float,
        scores: Floats,
        sizes: NDArray[Any],
    ) -> Result:
        clustered = clustered_test(self.groups, self.units, self.weights, self.raters, self.values, scores)
        is_independent = int(self.units.max()) + 1 == len(self.values) and not clustered.allows_for_raters
        return Result(
            test=test,
            count=round(self.weights.sum()),
            statistic=float(statistic),
            freedom=freedom,
            p=float(p),
            measure=measure,
            effect=float(effect),
            is_independent=is_independent,
            clustered_p=float(p) if is_independent else clustered.p,
            obstacle=None if is_independent else clustered.obstacle,
            is_small=bool(sizes.min() < SMALL),
        )
