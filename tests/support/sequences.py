"""The figures that take a table, from parallel sequences of plain values."""

from annotation.quality.stats.agreement import drift_in
from annotation.quality.stats.pairs import pairs_in
from annotation.quality.stats.raters import REFERENCE, against_reference
from annotation.quality.stats.table import tabulate


def measure_drift(units, raters, values, *, level, clusters=None, **options):
    return drift_in(tabulate(units, raters, values, level, clusters), **options)


def compare_pairs(units, raters, values, *, level, **options):
    return pairs_in(tabulate(units, raters, values, level), **options)


def compare_with_reference(units, raters, values, reference, *, level, clusters=None):
    cluster_of = dict(zip(units, units if clusters is None else clusters, strict=True))
    known = list(cluster_of) or [0]
    table = tabulate(
        [*units, *known],
        [*raters, *[REFERENCE] * len(known)],
        [*values, *map(reference.get, known)],
        level,
        [cluster_of.get(unit) for unit in (*units, *known)],
    )
    return against_reference(table)
