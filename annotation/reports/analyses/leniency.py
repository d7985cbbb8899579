"""What a mean owes to its raters being stricter or more lenient than others would have been."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from annotation.reports.codes import by_code, numbered, size_of
from annotation.reports.panels import Panels

# With fewer, their spread is so unsure that an interval over all possible raters would say nothing.
FEWEST_RATERS = 4


class Leniency(NamedTuple):
    """For each column, the variance that a jackknife over clusters misses."""

    variances: NDArray[Any]
    # Half the variance of each of those estimates, for Satterthwaite's degrees of freedom.
    doubts: NDArray[Any]
    freedom: float


def can_compare(panels: Panels) -> bool:
    used = panels.used()
    return min(len(used), int(np.count_nonzero(np.bincount(panels.seats(used)[1])))) >= FEWEST_RATERS


def leniency(
    cluster: NDArray[Any], panels: Panels, weights: NDArray[Any], residuals: Iterable[NDArray[Any]]
) -> Leniency | None:
    """Two-way clustering, by moments: answers in different clusters are alike as far as they share raters.

    The arguments, and each column of residuals, have an entry for each observation. Clusters are numbered
    from 0, and weights add up to 1.
    """
    from scipy import sparse

    if not can_compare(panels):
        return None
    # A cell is what one panel gave in one cluster, and a seat is one rater's part in a cell.
    cell = numbered(cluster, panels.codes)
    owner = by_code(cell, cluster)
    counts, rater = panels.seats(by_code(cell, panels.codes))
    rater = numbered(rater)
    cells, names = len(owner), size_of(rater)
    seat = np.repeat(np.arange(cells, dtype=np.int32), counts)
    part, size = 1 / counts[seat], np.bincount(cell, weights)
    pair = numbered(owner[seat], rater)
    if size_of(pair) == names:
        # No rater has two clusters, so the jackknife leaves out raters too.
        return None
    pair_owner, pair_rater = by_code(pair, owner[seat]), by_code(pair, rater)
    clusters, load = int(cluster.max()) + 1, np.bincount(rater, size[seat] * part)
    unbiased = clusters / (clusters - 1)

    def squares(by_cell: NDArray[Any]) -> tuple[Any, Any]:
        """Of the raters' totals, and of each cluster's part in them less what the raters' loads foretell."""
        by_pair, whole = np.bincount(pair, by_cell[seat] * part), np.bincount(owner, by_cell)
        totals = np.bincount(pair_rater, by_pair)
        crossed = _dot(by_pair, whole[pair_owner] * load[pair_rater])
        own = _dot(by_pair, by_pair) - 2 * crossed + _dot(whole, whole) * (load @ load)
        return totals @ totals, unbiased * own

    # What the difference of those squares would come to, were the variance between raters 1.
    seats = sparse.csr_array((part * size[seat] ** 0.5, (seat, rater)), shape=(cells, names))
    usual = np.bincount(seat, part * load[rater], cells)
    apart = size * (np.bincount(seat, part**2, cells) - 2 * usual + load @ load)
    spread = ((seats.T @ seats).data ** 2).sum() - 2 * size @ usual**2 + (load @ load) ** 2
    del seats, usual
    evidence, missed = spread - unbiased * apart @ apart, np.subtract(*squares(size))
    if evidence <= 1e-9 * spread or missed <= 0:
        return None
    sums = np.array([squares(np.bincount(cell, weights * each)) for each in residuals]) * missed / evidence
    found, freedom = (sums[:, 0] - sums[:, 1]).clip(0), max(float(apart.sum() ** 2 / spread), 1)
    return Leniency(found, np.where(found > 0, sums[:, 0] ** 2 / freedom, 0), freedom)


def _dot(one: NDArray[Any], other: NDArray[Any]) -> Any:
    """Not `@`, whose threads spin while they wait for a busy core."""
    return np.einsum("i,i", one, other)
