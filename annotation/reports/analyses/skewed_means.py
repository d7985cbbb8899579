"""The mean of a long-tailed measure, such as a turn's length, for which Student's interval sits too low."""

import numpy as np
from numpy.typing import ArrayLike

from annotation.reports.analyses import intervals
from annotation.reports.codes import numbered


def skewed_mean(clusters: intervals.Clusters, values: ArrayLike) -> intervals.Estimate:
    """As `intervals.mean`, with Hall's (1992) transformation for the skew among the clusters."""
    plain = intervals.mean(clusters, values)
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
    found = intervals.jackknife(clusters, column[:, None])
    assert found.variances is not None
    reach = intervals.student(found.freedoms[0]) * np.array([1, -1])
    ends = plain.value - found.variances[0] ** 0.5 * 3 / skew * (np.cbrt(1 + skew * (reach - skew / 6)) - 1)
    low, high = ends.clip(column.min(), column.max()).tolist()
    return intervals.Estimate(plain.value, (low, high))
