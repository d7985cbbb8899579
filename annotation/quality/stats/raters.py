"""A crowd, and each of its raters, against reference labels.

The figure is Cohen's kappa with the level's own distance. Someone who guesses, or always gives one answer,
scores about 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annotation.quality.stats import interpretation
from annotation.quality.stats.categories import MAX_LISTED_VALUES
from annotation.quality.stats.distances import Distance, distance_for
from annotation.quality.stats.intervals import student_t
from annotation.quality.stats.table import Floats, Ints, RatingTable, count_each, ranks_of, rows_of_each

# In a table, the rater who stands for the reference.
REFERENCE = object()
_ROWS_AT_ONCE = 100_000


@dataclass(frozen=True)
class ReferenceScores:
    units: int
    clusters: int
    raw: float | None
    kappa: float | None
    ci: tuple[float, float] | None
    # Why kappa, or else its interval, is None.
    reason: str | None


@dataclass(frozen=True)
class ReferenceComparison:
    crowd: ReferenceScores
    raters: dict[Any, ReferenceScores]
    # Counts of answers: a row for each reference label, and a column for each of the crowd's.
    # Both are empty for spans, and where there are too many labels to list.
    labels: list[Any]
    confusion: list[list[int]]


def against_reference(table: RatingTable) -> ReferenceComparison:
    """`REFERENCE` must be among the table's raters."""
    table, level = table.pairable(), table.level
    is_reference = table.rater == table.raters.index(REFERENCE)
    # For each unit the reference's value, or -1.
    truth = np.full(len(table.sizes), -1, table.value.dtype)
    truth[table.unit[is_reference]] = table.value[is_reference]
    is_judged = ~is_reference & (truth >= 0)[table.unit]
    distance = distance_for(table)

    def compare(rows: NDArray[Any]) -> ReferenceScores:
        unit = table.unit[rows]
        if not len(unit):
            return ReferenceScores(0, 0, None, None, None, interpretation.NO_REFERENCE)
        a, cluster, unit = truth[unit], ranks_of(table.cluster_of_unit[unit]), ranks_of(unit)
        return _compare(distance, unit, cluster, a, table.value[rows])

    by_rater = {
        name: compare(rows[is_judged[rows]])
        for name, rows in zip(table.raters, rows_of_each(table.rater, len(table.raters)), strict=True)
        if name is not REFERENCE
    }
    crowd, sides = compare(is_judged), (truth[table.unit[is_judged]], table.value[is_judged])
    used = np.flatnonzero(sum(count_each(side, len(table.labels)) for side in sides))
    if level == "spans" or len(used) > MAX_LISTED_VALUES:
        return ReferenceComparison(crowd, by_rater, [], [])
    counts = np.zeros((len(used), len(used)), dtype=int)
    for rows in _parts(len(sides[0])):
        np.add.at(counts, tuple(np.searchsorted(used, side[rows]) for side in sides), 1)
    return ReferenceComparison(
        crowd, by_rater, [table.shown(code) for code in used.tolist()], counts.tolist()
    )


def _parts(rows: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE)]


def _compare(distance: Distance, unit: Ints, cluster: Ints, a: Ints, b: Ints) -> ReferenceScores:
    """Each answer `b` faces the reference's `a`. A unit's answers share one vote."""
    n, clusters = int(unit[-1]) + 1, int(cluster[-1]) + 1
    weight_of = 1 / (count_each(unit, n) * n)
    mine, theirs = np.unique(a), np.unique(b)

    def parts() -> Iterator[tuple[slice, Floats, Ints, Ints]]:
        for rows in _parts(len(unit)):
            yield (
                rows,
                weight_of[unit[rows]],
                np.searchsorted(mine, a[rows]),
                np.searchsorted(theirs, b[rows]),
            )

    my_shares, their_shares = np.zeros(len(mine)), np.zeros(len(theirs))
    same = total = 0.0
    apart = np.zeros(clusters)
    for rows, weight, i, j in parts():
        np.add.at(my_shares, i, weight)
        np.add.at(their_shares, j, weight)
        np.add.at(apart, cluster[rows], weight * distance.between(a[rows], b[rows]))
        same, total = same + float(weight[a[rows] == b[rows]].sum()), total + float(weight.sum())
    raw = same / total
    # For each value, its mean distance to a random one of the other side.
    mine_by_chance = distance.to_all(mine, theirs, their_shares)
    theirs_by_chance = distance.to_all(theirs, mine, my_shares)
    expected = float(my_shares @ mine_by_chance)
    if expected <= 0 or n == 1:
        return ReferenceScores(
            n, clusters, raw, None, None, interpretation.ONE_UNIT if n == 1 else interpretation.NO_VARIATION
        )
    ratio = float(apart.sum()) / expected
    if clusters == 1:
        return ReferenceScores(n, clusters, raw, 1 - ratio, None, interpretation.ONE_CLUSTER)
    # The delta method, summed by cluster: a bootstrap for each of hundreds of raters would be slow.
    pull = apart.copy()
    for rows, weight, i, j in parts():
        np.add.at(pull, cluster[rows], -weight * ratio * (mine_by_chance[i] + theirs_by_chance[j] - expected))
    reach = student_t(clusters - 1) * sqrt(pull @ pull * clusters / (clusters - 1)) / expected
    if reach < 1e-9:
        # Full agreement, or one answer throughout, shows no spread, but proves little on few units.
        # By the rule of three, allow for what three more disagreements would do.
        reach = 3 * float(max(mine_by_chance.max(), theirs_by_chance.max())) / (n * expected)
    ci = max(1 - ratio - reach, min(-1.0, 1 - ratio)), min(1 - ratio + reach, 1.0)
    return ReferenceScores(n, clusters, raw, 1 - ratio, ci, None)
