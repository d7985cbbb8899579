"""Tests of a difference between groups, each with an effect size and a check that keeps clusters whole."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROUNDS = 1999
# More clusters than this are pooled at random, which keeps them whole and bounds the time.
MAX_CLUSTERS = 1000
SMALL = 5

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
# A group, a value, and the cluster (such as a contributor) that the observation came from.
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
    clusters: int
    # None where every observation has a cluster to itself, or all share one.
    clustered_p: float | None
    # An expected count, or for a test of ranks a group, is under SMALL.
    is_small: bool

    @property
    def is_independent(self) -> bool:
        return self.clusters == self.count


def chi_square(observations: Iterable[Observation]) -> Result | None:
    """Pearson's, without Yates's correction. None without two groups and two values."""
    from scipy import stats

    sample = _Sample.of(observations)
    if sample is None:
        return None
    table = np.zeros((sample.groups.max() + 1, sample.values.max() + 1))
    np.add.at(table, (sample.groups, sample.values), 1)
    statistic, p, freedom, expected = stats.chi2_contingency(table, correction=False)
    effect = np.sqrt(statistic / table.sum() / (min(table.shape) - 1))
    shares = table.sum(axis=0) / table.sum()
    scores = (np.eye(len(shares)) - shares) / np.sqrt(shares)
    return sample.result("Chi-square", statistic, int(freedom), p, "Cramér's V", effect, scores, expected)


def mann_whitney(observations: Iterable[Observation], first: Hashable) -> Result | None:
    """Two-sided, of the group `first` against the rest. The effect is above 0 where `first` is higher."""
    from scipy import stats

    sample = _Sample.of(((group == first, *rest) for group, *rest in observations), ordered=True)
    if sample is None:
        return None
    rest, own = sample.by_group()
    statistic, p = stats.mannwhitneyu(own, rest)
    effect = 2 * statistic / (len(own) * len(rest)) - 1
    sizes = np.bincount(sample.groups)
    return sample.result("Mann-Whitney", statistic, None, p, "Rank-biserial r", effect, sample.ranks(), sizes)


def kruskal_wallis(observations: Iterable[Observation]) -> Result | None:
    from scipy import stats

    sample = _Sample.of(observations, ordered=True)
    if sample is None:
        return None
    statistic, p = stats.kruskal(*sample.by_group())
    sizes = np.bincount(sample.groups)
    effect = statistic / (sizes.sum() - 1)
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
    """Sorted, so that the order in which answers were read cannot move a seeded result."""
    code = {item: index for index, item in enumerate(sorted(set(items), key=None if ordered else repr))}
    return np.array([code[item] for item in items], dtype=np.intp)


@dataclass(frozen=True)
class _Sample:
    groups: Codes
    values: Codes
    clusters: Codes

    @classmethod
    def of(cls, observations: Iterable[Sequence[Any]], ordered: bool = False) -> "_Sample | None":
        if not (columns := list(zip(*observations, strict=True))):
            return None
        groups, values, clusters = columns
        sample = cls(_codes(groups, False), _codes(values, ordered), _codes(clusters, False))
        return sample if sample.groups.max() and sample.values.max() else None

    def by_group(self) -> list[Codes]:
        return [self.values[self.groups == group] for group in range(self.groups.max() + 1)]

    def ranks(self) -> Floats:
        """Each value's mid-rank less the mean rank, as one column."""
        counts = np.bincount(self.values)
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
        count, clusters = len(self.values), int(self.clusters.max()) + 1
        return Result(
            test=test,
            count=count,
            statistic=float(statistic),
            freedom=freedom,
            p=float(p),
            measure=measure,
            effect=float(effect),
            clusters=clusters,
            clustered_p=self._clustered_p(scores) if 1 < clusters < count else None,
            is_small=bool(sizes.min() < SMALL),
        )

    def _clustered_p(self, scores: Floats) -> float:
        """`scores` has a centred row for each value.

        Each group's squared sum of scores over its size adds up to chi-square, or to a multiple of H.
        """
        random = np.random.default_rng(0)
        clusters, count = self.clusters, self.clusters.max() + 1
        if is_pooled := count > MAX_CLUSTERS:
            clusters, count = random.permutation(count)[clusters] % MAX_CLUSTERS, MAX_CLUSTERS
        counts = np.zeros((count, self.groups.max() + 1, len(scores)))
        np.add.at(counts, (clusters, self.groups, self.values), 1)
        sums, sizes = counts @ scores, counts.sum(axis=2)
        observed = ((sums.sum(axis=0) ** 2).sum(axis=1) / sizes.sum(axis=0)).sum()
        is_nested = not is_pooled and ((sizes > 0).sum(axis=1) == 1).all()
        drawn = (_permuted if is_nested else _flipped)(sums, sizes, random)
        return float((1 + (drawn >= observed * (1 - 1e-9)).sum()) / (1 + ROUNDS))


def _permuted(sums: Floats, sizes: Floats, random: np.random.Generator) -> Floats:
    """Where each cluster lies in one group, whole clusters are dealt to the groups afresh."""
    dealt = random.permuted(np.tile(sizes.argmax(axis=1), (ROUNDS, 1)), axis=1)
    totals = np.column_stack([sizes.sum(axis=1), sums.sum(axis=1)])
    drawn = np.zeros(ROUNDS)
    for group in range(sizes.shape[1]):
        held = (dealt == group) @ totals
        drawn += (held[:, 1:] ** 2).sum(axis=1) / held[:, 0]
    return drawn


def _flipped(sums: Floats, sizes: Floats, random: np.random.Generator) -> Floats:
    """Where clusters span groups, each one's part in the difference gets a random sign: a score bootstrap."""
    totals = sizes.sum(axis=0)
    parts = sums - (totals / totals.sum())[:, None] * sums.sum(axis=1, keepdims=True)
    parts /= np.sqrt(totals)[:, None]
    signs = random.choice([-1.0, 1.0], size=(ROUNDS, len(sums)))
    return np.asarray(((signs @ parts.reshape(len(sums), -1)) ** 2).sum(axis=1))
