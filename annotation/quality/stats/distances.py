"""How far apart two answers are, at each level of measurement. Values are given by their codes."""

from typing import Any

import numpy as np

from annotation.quality.stats.table import Floats, Ints, RatingTable

# The most numbers that one intermediate array holds.
BLOCK = 2_000_000


class Distance:
    """Nominal: 0 for the same value, or else 1."""

    def __init__(self, table: RatingTable) -> None:
        self.labels = table.labels

    def between(self, a: Ints, b: Ints) -> Floats:
        return (a != b).astype(float)

    def to_all(self, a: Ints, b: Ints, weights: Floats) -> Floats:
        """For each of `a`, its weighted sum of distances to all of `b`, which is sorted and distinct."""
        place = np.searchsorted(b, a).clip(max=len(b) - 1)
        return weights.sum() - np.where(b[place] == a, weights[place], 0)

    def within_units(self, table: RatingTable) -> Floats:
        """For each unit, the sum of distances over its ordered pairs of answers."""
        cells = table.cells
        return table.sizes.astype(float) ** 2 - np.bincount(cells.unit, cells.tally**2)


class Squared(Distance):
    """Interval: the squared difference. Ordinal: the same, on the values' middle ranks."""

    points: Floats

    def __init__(self, table: RatingTable) -> None:
        if table.level == "ordinal":
            self.points = middle_ranks(table.totals) / max(len(table.value), 1)
        else:
            self.points = scaled(table)

    def between(self, a: Ints, b: Ints) -> Floats:
        return (self.points[a] - self.points[b]) ** 2

    def to_all(self, a: Ints, b: Ints, weights: Floats) -> Floats:
        origin = self.points[b[0]]
        x, y = self.points[a] - origin, self.points[b] - origin
        mean = weights @ y / weights.sum()
        return weights.sum() * (x - mean) ** 2 + weights @ (y - mean) ** 2

    def within_units(self, table: RatingTable) -> Floats:
        x = self.points[table.value]
        # From the unit's first answer, so that full agreement comes to exactly 0.
        x = x - x[np.cumsum(table.sizes) - table.sizes][table.unit]
        return 2 * (table.sizes * np.bincount(table.unit, x * x) - np.bincount(table.unit, x) ** 2)


class PairByPair(Distance):
    """For distances whose sums have no short form."""

    def to_all(self, a: Ints, b: Ints, weights: Floats) -> Floats:
        parts = np.array_split(a, len(a) * len(b) // BLOCK + 1)
        return np.concatenate([self.grid(part, b) @ weights for part in parts])

    def grid(self, a: Ints, b: Ints) -> Floats:
        return self.between(a[:, None], b[None, :])

    def within_units(self, table: RatingTable) -> Floats:
        cells, sums = table.cells, np.zeros(len(table.sizes))
        for i, j in cells.pairs():
            apart = cells.tally[i] * cells.tally[j] * self.between(cells.value[i], cells.value[j])
            sums += 2 * np.bincount(cells.unit[i], apart, len(sums))
        return sums


class Ratio(PairByPair):
    STEP = 0.35

    def __init__(self, table: RatingTable) -> None:
        points = np.array(table.labels, dtype=float)
        self.points = points / 2 if points.max(initial=0) > 1e300 else points

    def between(self, a: Ints, b: Ints) -> Floats:
        x, y = self.points[a], self.points[b]
        return ((x - y) / np.where(x + y > 0, x + y, 1)) ** 2

    def to_all(self, a: Ints, b: Ints, weights: Floats) -> Floats:
        if len(a) * len(b) <= BLOCK:
            return super().to_all(a, b, weights)
        # ((x - y) / (x + y))² is the integral of (tx - ty)² exp(-tx) exp(-ty) over log t. That splits
        # into sums over x and over y, so the time is linear, and this step keeps nine places.
        with np.errstate(divide="ignore"):
            log_x, log_y = np.log(self.points[a]), np.log(self.points[b])
        logs = np.log(self.points[self.points > 0])
        sums = np.zeros(len(a))
        for log_t in np.arange(-logs.max() - 13, -logs.min() + 4, self.STEP):
            x, y = np.exp(np.minimum(log_x + log_t, 5)), np.exp(np.minimum(log_y + log_t, 5))
            damped = weights * np.exp(-y)
            mean = damped @ y / damped.sum()
            sums += np.exp(-x) * (damped.sum() * (x - mean) ** 2 + damped @ (y - mean) ** 2)
        return sums * self.STEP


class Masi(PairByPair):
    """Passonneau (2006): the Jaccard index, times 2/3 for a subset and 1/3 for a partial overlap."""

    def __init__(self, table: RatingTable) -> None:
        self.options = sorted({option for label in table.labels for option in label}, key=repr)
        column = {option: index for index, option in enumerate(self.options)}
        self.chosen = np.zeros((len(table.labels), len(column)), dtype=np.float32)
        for row, label in enumerate(table.labels):
            self.chosen[row, [column[option] for option in label]] = 1
        self.size = self.chosen.sum(axis=1)

    def between(self, a: Ints, b: Ints) -> Floats:
        shared = np.zeros(len(a))
        for column in self.chosen.T:
            shared += column[a] * column[b]
        return self._apart(shared, self.size[a], self.size[b])

    def grid(self, a: Ints, b: Ints) -> Floats:
        shared = (self.chosen[a] @ self.chosen[b].T).astype(float)
        return self._apart(shared, self.size[a, None], self.size[None, b])

    @staticmethod
    def _apart(shared: Floats, size_a: Floats, size_b: Floats) -> Floats:
        either = size_a + size_b - shared
        thirds = 1.0 + (shared == size_a) + (shared == size_b)
        return np.where(either > 0, 1 - shared * thirds / (3 * np.maximum(either, 1)), 0)


class Spans(PairByPair):
    """One minus the share of marked characters that both marked."""

    def __init__(self, table: RatingTable) -> None:
        self.labels = table.labels
        self.size = np.array([sum(end - start for start, end in label) for label in table.labels], float)

    def shared(self, a: Ints, b: Ints) -> Floats:
        pairs = zip(a.tolist(), b.tolist(), strict=True)
        return np.array([_shared_characters(self.labels[i], self.labels[j]) for i, j in pairs], float)

    def between(self, a: Ints, b: Ints) -> Floats:
        shared = self.shared(a, b)
        either = self.size[a] + self.size[b] - shared
        return (either - shared) / np.maximum(either, 1)

    def to_all(self, a: Ints, b: Ints, weights: Floats) -> Floats:
        # Marks on different turns share no text, so by chance only two empty answers agree.
        return weights.sum() - (self.size[a] == 0) * weights[self.size[b] == 0].sum()


def distance_for(table: RatingTable) -> Distance:
    kinds = {"ordinal": Squared, "interval": Squared, "ratio": Ratio, "masi": Masi, "spans": Spans}
    return kinds.get(table.level, Distance)(table)


def middle_ranks(totals: Floats) -> Floats:
    return np.cumsum(totals, axis=-1) - totals / 2


def scaled(table: RatingTable) -> Floats:
    """The numbers, brought near 0 so that their squares neither overflow nor lose their differences."""
    points = np.where(table.totals > 0, np.array(table.labels, dtype=float), 0)
    points = np.ldexp(points, -np.frexp(np.abs(points).max(initial=0))[1])
    return points - np.median(points[table.value], overwrite_input=True) if len(table.value) else points


def _shared_characters(a: Any, b: Any) -> int:
    i = j = shared = 0
    while i < len(a) and j < len(b):
        shared += max(0, min(a[i][1], b[j][1]) - max(a[i][0], b[j][0]))
        if a[i][1] < b[j][1]:
            i += 1
        else:
            j += 1
    return shared
