"""A crowd, and each of its raters, against reference labels.

The figure is Cohen's kappa with the level's own distance. Someone who guesses, or always gives one answer,
scores about 0.
"""

from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np

from annotation.quality.stats import reasons
from annotation.quality.stats.bootstrap import student_t
from annotation.quality.stats.categories import MAX_LISTED_VALUES
from annotation.quality.stats.distances import Distance, distance_for
from annotation.quality.stats.table import Floats, Ints, Table, rows_of_each

# In a table, the rater who stands for the reference.
REFERENCE = object()


@dataclass(frozen=True)
class Comparison:
    units: int
    clusters: int
    raw: float | None
    kappa: float | None
    ci: tuple[float, float] | None
    # Why kappa, or else its interval, is None.
    reason: str | None


@dataclass(frozen=True)
class ReferenceComparison:
    crowd: Comparison
    raters: dict[Any, Comparison]
    # Counts of answers: a row for each reference label, and a column for each of the crowd's.
    # Both are empty for spans, and where there are too many labels to list.
    labels: list[Any]
    confusion: list[list[int]]


def against_reference(table: Table) -> ReferenceComparison:
    """`REFERENCE` must be among the table's raters."""
    table, level = table.pairable(), table.level
    is_reference = table.rater == table.raters.index(REFERENCE)
    reference_row = np.full(len(table.sizes), -1, np.int32)
    reference_row[table.unit[is_reference]] = np.flatnonzero(is_reference)
    against = np.where(is_reference, -1, reference_row[table.unit])
    distance = distance_for(table)

    def compare(rows: Ints) -> Comparison:
        rows = rows[against[rows] >= 0]
        if not len(rows):
            return Comparison(0, 0, None, None, None, reasons.NO_REFERENCE)
        return _compare(table, distance, against[rows], table.value[rows])

    each = zip(table.raters, rows_of_each(table.rater, len(table.raters)), strict=True)
    by_rater = {name: compare(rows) for name, rows in each if name is not REFERENCE}
    crowd = np.flatnonzero(against >= 0)
    used, codes = np.unique(table.value[np.concatenate([against[crowd], crowd])], return_inverse=True)
    if level == "spans" or len(used) > MAX_LISTED_VALUES:
        return ReferenceComparison(compare(crowd), by_rater, [], [])
    counts = np.zeros((len(used), len(used)), dtype=int)
    np.add.at(counts, (codes[: len(crowd)], codes[len(crowd) :]), 1)
    labels = [table.shown(code) for code in used]
    return ReferenceComparison(compare(crowd), by_rater, labels, counts.tolist())


def _compare(table: Table, distance: Distance, mine: Ints, b: Ints) -> Comparison:
    """Each row of the table in `mine` faces an answer of the value `b`. A unit's answers share one vote."""
    units, unit = np.unique(table.unit[mine], return_inverse=True)
    cluster = np.unique(table.cluster_of_unit[units], return_inverse=True)[1][unit]
    n, clusters = len(units), int(cluster.max()) + 1
    a, weight = table.value[mine], 1 / (np.bincount(unit)[unit] * n)
    raw = float(weight[a == b].sum() / weight.sum())
    mine_by_chance, theirs_by_chance = _by_chance(distance, a, b, weight), _by_chance(distance, b, a, weight)
    expected = float(weight @ mine_by_chance)
    if expected <= 0 or n == 1:
        return Comparison(n, clusters, raw, None, None, reasons.ONE_UNIT if n == 1 else reasons.NO_VARIATION)
    apart = distance.between(a, b)
    ratio = float(weight @ apart) / expected
    if clusters == 1:
        return Comparison(n, clusters, raw, 1 - ratio, None, reasons.ONE_CLUSTER)
    # The delta method, summed by cluster: a bootstrap for each of hundreds of raters would be slow.
    pull = np.bincount(cluster, weight * (apart - ratio * (mine_by_chance + theirs_by_chance - expected)))
    reach = student_t(clusters - 1) * sqrt(pull @ pull * clusters / (clusters - 1)) / expected
    if reach < 1e-9:
        # Full agreement, or one answer throughout, shows no spread, but proves little on few units.
        # By the rule of three, allow for what three more disagreements would do.
        reach = 3 * float(max(mine_by_chance.max(), theirs_by_chance.max())) / (n * expected)
    ci = max(1 - ratio - reach, min(-1.0, 1 - ratio)), min(1 - ratio + reach, 1.0)
    return Comparison(n, clusters, raw, 1 - ratio, ci, None)


def _by_chance(distance: Distance, a: Ints, b: Ints, weight: Floats) -> Floats:
    """For each of `a`, its mean distance to a random one of `b`."""
    (own, place), (other, code) = np.unique(a, return_inverse=True), np.unique(b, return_inverse=True)
    return distance.to_all(own, other, np.bincount(code, weight).astype(float))[place]
