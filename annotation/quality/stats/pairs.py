"""Cohen's kappa for each pair of raters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from annotation.quality.stats import interpretation
from annotation.quality.stats.distances import BLOCK, scaled
from annotation.quality.stats.table import NUMERIC_LEVELS, Floats, Ints, RatingTable, count_each, rows_of_each

MAX_RATERS = 300


@dataclass(frozen=True)
class RaterPair:
    first: Any
    second: Any
    units: int
    raw: float
    kappa: float | None
    linear_kappa: float | None
    quadratic_kappa: float | None
    # For the name of every field above that is None, why.
    reasons: dict[str, str]


def pairs_in(table: RatingTable, *, limit: int = 500) -> list[RaterPair]:
    """The `limit` pairs who share the most units, in that order, among the 300 busiest raters."""
    table, level = table.pairable(), table.level
    if not len(table.unit):
        return []
    answered = count_each(table.rater, len(table.raters))
    busiest = np.sort(np.argsort(-answered, kind="stable")[:MAX_RATERS])
    shared = np.triu(_shared_units(table, busiest), 1)
    best = np.argsort(-shared, axis=None, kind="stable")[: min(limit, np.count_nonzero(shared))]
    rows = rows_of_each(table.rater, len(table.raters))
    points = scaled(table) if level in NUMERIC_LEVELS else None
    found = []
    for first, second in busiest[np.stack(np.unravel_index(best, shared.shape), axis=1)]:
        _, i, j = np.intersect1d(table.unit[rows[first]], table.unit[rows[second]], True, True)
        a, b = table.value[rows[first][i]], table.value[rows[second][j]]
        found.append(_compare(table.raters[first], table.raters[second], a, b, points, level))
    return found


def _shared_units(table: RatingTable, chosen: Ints) -> Floats:
    shared, step = np.zeros((len(chosen), len(chosen))), BLOCK // len(chosen)
    for _units, part in table.parts():
        keep = np.isin(part.rater, chosen)
        unit, column = part.unit[keep], np.searchsorted(chosen, part.rater[keep])
        for start in range(0, len(part.sizes), step):
            low, high = np.searchsorted(unit, [start, start + step])
            seen = np.zeros((min(step, len(part.sizes) - start), len(chosen)), dtype=np.float32)
            seen[unit[low:high] - start, column[low:high]] = 1
            shared += seen.T @ seen
    return shared


def _compare(first: Any, second: Any, a: Ints, b: Ints, points: Floats | None, level: str) -> RaterPair:
    n, raw = len(a), float((a == b).mean())
    used, codes = np.unique(np.concatenate([a, b]), return_inverse=True)
    if level == "spans" or len(used) == 1 or n == 1:
        reason = interpretation.NO_VARIATION if len(used) == 1 else interpretation.ONE_UNIT
        reason = interpretation.NOT_CATEGORIES if level == "spans" else reason
        why = dict.fromkeys(("kappa", "linear_kappa", "quadratic_kappa"), reason)
        return RaterPair(first, second, n, raw, None, None, None, why)
    p, q = (np.bincount(side, minlength=len(used)) / n for side in (codes[:n], codes[n:]))
    kappa = float(1 - (1 - raw) / (1 - p @ q))
    if points is None or not (width := np.ptp(points[used])):
        reason = interpretation.NOT_ORDERED if points is None else interpretation.NO_VARIATION
        why = dict.fromkeys(("linear_kappa", "quadratic_kappa"), reason)
        return RaterPair(first, second, n, raw, kappa, None, None, why)
    places = (points[used] - points[used[0]]) / width
    x, y = places[codes[:n]], places[codes[n:]]
    # A step between neighbouring values separates two answers when just one of them lies below it.
    below_p, below_q = np.cumsum(p)[:-1], np.cumsum(q)[:-1]
    by_chance = np.diff(places) @ (below_p + below_q - 2 * below_p * below_q)
    linear = 1 - np.abs(x - y).mean() / by_chance
    quadratic = 1 - ((x - y) ** 2).mean() / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
    return RaterPair(first, second, n, raw, kappa, float(linear), float(quadratic), {})
