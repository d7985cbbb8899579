from math import sqrt

Z_95 = 1.959964


def wilson(share: float, size: float, quantile: float = Z_95) -> tuple[float, float]:
    """Wilson's interval for a share of `size` independent answers."""
    pull = quantile**2 / size
    centre, reach = share + pull / 2, sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max(0.0, (centre - reach) / (1 + pull)), min(1.0, (centre + reach) / (1 + pull))
