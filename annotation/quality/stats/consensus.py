"""One label for each unit from several raters' votes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annotation.quality.stats.dawid_skene import Codes, estimate_posteriors

METHODS = ("dawid-skene", "majority", "median")
DEFAULT_METHOD = "dawid-skene"
# Dawid-Skene's work grows with answers times labels. Labels this varied are not classes to model.
_MOST_CELLS = 30_000_000
_TIED_WITHIN = 1e-9
_UNITS_A_TALLY = 200_000


@dataclass(frozen=True, slots=True)
class ConsensusVerdict:
    # None for a tie.
    value: Any
    # Majority and median: the share of the votes that the value got. Dawid-Skene: its probability.
    # For a tie, the figure of the best of the tied values.
    confidence: float
    # Each value that got a vote, in the order of the categories.
    votes: dict[Any, int]


def find_consensus(
    units: Sequence[Hashable],
    raters: Sequence[Hashable],
    values: Sequence[Any],
    *,
    method: str = DEFAULT_METHOD,
    categories: Sequence[Any] | None = None,
) -> dict[Any, ConsensusVerdict]:
    """A verdict for each unit, in order of first appearance. The three sequences are parallel.

    `categories` gives the order of the values, which the median needs unless they sort by themselves.
    """
    if method not in METHODS:
        raise ValueError(f"The method must be one of {', '.join(METHODS)}.")
    if not len(units) == len(raters) == len(values):
        raise ValueError("Units, raters and values must be of one length.")
    if not len(units):
        return {}
    unit_names = list(dict.fromkeys(units))
    labels = labels_in_order(values, categories, sort=method == "median")
    unit, label = _encode(units, unit_names), _encode(values, labels)
    rater = _encode(raters, list(dict.fromkeys(raters)))
    winner, confidence = find_winners(unit, rater, label, method)
    tally = _Tally.of(unit, label)
    votes: list[dict[Any, int]] = [{} for _ in unit_names]
    for row, column, count in zip(
        tally.unit.tolist(), tally.label.tolist(), tally.count.tolist(), strict=True
    ):
        votes[row][labels[column]] = count
    return {
        name: ConsensusVerdict(None if index < 0 else labels[index], sure, cast)
        for name, index, sure, cast in zip(
            unit_names, winner.tolist(), confidence.tolist(), votes, strict=True
        )
    }


def find_winners(unit: Codes, rater: Codes, label: Codes, method: str) -> "_Outcome":
    """Each unit's label (-1 for a tie) and confidence. Codes run from 0 with no gap."""
    if method == "median":
        return _counted(_median, unit, label)
    if method == "majority" or len(unit) * (int(label.max()) + 1) > _MOST_CELLS:
        return _counted(_majority, unit, label)
    return _most_probable(estimate_posteriors(unit, rater, label))


@dataclass
class _Tally:
    """The votes for each label that a unit got, sorted by unit and then by label."""

    unit: NDArray[np.int64]
    label: NDArray[np.int64]
    count: NDArray[np.int64]

    @classmethod
    def of(cls, unit: Codes, label: Codes) -> "_Tally":
        # Sparse, since numbers can have as many values as there are answers.
        width = int(label.max()) + 1
        cells, counts = np.unique(unit.astype(np.int64) * width + label, return_counts=True)
        return cls(cells // width, cells % width, counts)

    @property
    def starts(self) -> NDArray[np.int64]:
        return np.flatnonzero(np.diff(self.unit, prepend=-1))


# For each unit, the winning label (-1 for a tie) and the confidence.
_Outcome = tuple[NDArray[np.int64], NDArray[np.float64]]


def labels_in_order(values: Sequence[Any], categories: Sequence[Any] | None, *, sort: bool) -> list[Any]:
    seen = dict.fromkeys(values)
    if categories is None:
        return sorted(seen) if sort else list(seen)
    if not seen.keys() <= set(categories):
        raise ValueError("A value is not among the categories.")
    return [category for category in dict.fromkeys(categories) if category in seen]


def _encode(things: Sequence[Any], names: list[Any]) -> NDArray[np.int64]:
    index = {name: number for number, name in enumerate(names)}
    return np.fromiter(map(index.__getitem__, things), np.int64, len(things))


def _counted(decide: Callable[[_Tally], _Outcome], unit: Codes, label: Codes) -> _Outcome:
    units = int(unit.max()) + 1
    winner, confidence = np.empty(units, np.int64), np.empty(units)
    for first in range(0, units, _UNITS_A_TALLY):
        end = first + _UNITS_A_TALLY
        here = (unit >= first) & (unit < end)
        winner[first:end], confidence[first:end] = decide(_Tally.of(unit[here] - first, label[here]))
    return winner, confidence


def _majority(tally: _Tally) -> _Outcome:
    starts = tally.starts
    most = np.maximum.reduceat(tally.count, starts)
    leads = tally.count == most[tally.unit]
    winner = np.maximum.reduceat(np.where(leads, tally.label, -1), starts)
    winner[np.bincount(tally.unit[leads]) > 1] = -1
    return winner, most / np.add.reduceat(tally.count, starts)


def _median(tally: _Tally) -> _Outcome:
    """Two middle votes that differ are a tie: the point between them may not be on the scale."""
    total = np.add.reduceat(tally.count, tally.starts)
    running, before = np.cumsum(tally.count), np.cumsum(total) - total
    low = np.searchsorted(running, before + (total - 1) // 2, side="right")
    high = np.searchsorted(running, before + total // 2, side="right")
    return np.where(low == high, tally.label[low], -1), np.maximum(
        tally.count[low], tally.count[high]
    ) / total


def _most_probable(posteriors: NDArray[np.float64]) -> _Outcome:
    best = posteriors.max(axis=1)
    tied = (posteriors >= best[:, None] * (1 - _TIED_WITHIN)).sum(axis=1) > 1
    return np.where(tied, -1, posteriors.argmax(axis=1)), best
