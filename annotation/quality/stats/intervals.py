"""95% intervals: Wilson's for a share, and a BCa bootstrap, widened for small samples, for the rest."""

from collections.abc import Callable
from math import sqrt
from statistics import NormalDist

import numpy as np

from annotation.quality.stats.table import Floats, Ints

# Takes a row of group weights for each resample, and gives NaN where it is not defined.
Statistic = Callable[[Floats], Floats]

MAX_GROUPS = 2000
# With more groups than this, the skew that the jackknife measures no longer moves the interval.
MAX_JACKKNIFE = 200
ROWS_AT_ONCE = 250
_NORMAL = NormalDist()
_EXACT_T = {1: 12.7062, 2: 4.3027, 3: 3.1824, 4: 2.7764, 5: 2.5706, 6: 2.4469}


def deal_groups(clusters: int, seed: int) -> Ints:
    """The group of each cluster. Random groups of whole clusters are as independent as clusters are."""
    if clusters <= MAX_GROUPS:
        return np.arange(clusters)
    return np.random.default_rng([seed, 1]).permutation(clusters) % MAX_GROUPS


def student_t(freedom: int) -> float:
    """The 97.5th percentile, by the Cornish-Fisher expansion."""
    z = _NORMAL.inv_cdf(0.975)
    terms = (z, (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96)
    last = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    return _EXACT_T.get(freedom) or sum(term / freedom**power for power, term in enumerate((*terms, last)))


def bootstrap_interval(
    statistic: Statistic, estimate: float, groups: int, resamples: int, seed: int
) -> tuple[float, float] | None:
    generator = np.random.default_rng(seed)
    parts = []
    for done in range(0, resamples, ROWS_AT_ONCE):
        rows = min(ROWS_AT_ONCE, resamples - done)
        drawn = generator.integers(groups, size=(rows, groups)) + groups * np.arange(rows)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=rows * groups).reshape(rows, groups)
        parts.append(statistic(weights.astype(float)))
    found = np.concatenate(parts)
    found = found[np.isfinite(found)]
    if len(found) < max(2, resamples / 2):
        return None
    below = ((found < estimate - 1e-12).sum() + (found <= estimate + 1e-12).sum() + 1) / (2 * len(found) + 2)
    bias, skew = _NORMAL.inv_cdf(below), _acceleration(statistic, groups)
    # Hesterberg (2015): resamples of a small sample vary too little, by this much.
    reach = student_t(groups - 1) * sqrt(groups / (groups - 1))
    shares = [_NORMAL.cdf(bias + z / max(1 - skew * z, 1e-9)) for z in (bias - reach, bias + reach)]
    low, high = np.quantile(found, shares, method="weibull")
    return min(float(low), estimate), max(float(high), estimate)


def _acceleration(statistic: Statistic, groups: int) -> float:
    if groups > MAX_JACKKNIFE:
        return 0.0
    without_one = statistic(1 - np.eye(groups))
    without_one = without_one[np.isfinite(without_one)]
    if not len(without_one):
        return 0.0
    pull = without_one.mean() - without_one
    spread = float(pull @ pull)
    return float((pull**3).sum()) / (6 * spread**1.5) if spread > 1e-20 else 0.0


Z_95 = 1.959964


def wilson(share: float, size: float, quantile: float = Z_95) -> tuple[float, float]:
    """Wilson's interval for a share of `size` independent answers."""
    pull = quantile**2 / size
    centre, reach = share + pull / 2, sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max(0.0, (centre - reach) / (1 + pull)), min(1.0, (centre + reach) / (1 + pull))
