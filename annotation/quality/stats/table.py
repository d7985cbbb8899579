"""Parallel sequences of plain values, as arrays of codes sorted by unit."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.intp]
Floats = NDArray[np.floating]

NUMERIC_LEVELS = ("ordinal", "interval", "ratio")
LEVELS = ("nominal", *NUMERIC_LEVELS, "masi", "spans")


@dataclass(frozen=True)
class Cells:
    """How many raters gave each value to each unit, sorted by unit and then by value."""

    unit: Ints
    value: Ints
    tally: Floats

    def pairs(self) -> Iterator[tuple[Ints, Ints]]:
        """Every two cells of one unit, once, in parts no longer than the cells themselves."""
        first, gap = np.arange(len(self.unit)), 0
        while True:
            gap += 1
            first = first[first + gap < len(self.unit)]
            first = first[self.unit[first] == self.unit[first + gap]]
            if not len(first):
                return
            yield first, first + gap


@dataclass(frozen=True)
class Table:
    """One entry for each answer. `value` indexes `labels`, and `rater` indexes `raters`."""

    level: str
    unit: Ints
    rater: Ints
    value: Ints
    # Where the answer stood in the caller's sequences.
    position: Ints
    cluster_of_unit: Ints
    labels: list[Any]
    raters: list[Any]

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.unit, minlength=len(self.cluster_of_unit))

    @cached_property
    def totals(self) -> Floats:
        return np.bincount(self.value, minlength=len(self.labels)).astype(float)

    @cached_property
    def cells(self) -> Cells:
        width = max(len(self.labels), 1)
        keys, tally = np.unique(self.unit * width + self.value, return_counts=True)
        return Cells(keys // width, keys % width, tally.astype(float))

    @property
    def clusters(self) -> int:
        return int(self.cluster_of_unit.max(initial=-1)) + 1

    def only(self, keep: NDArray[Any]) -> "Table":
        """Units and clusters are numbered afresh; raters and values keep their codes."""
        units, unit = np.unique(self.unit[keep], return_inverse=True)
        return replace(
            self,
            unit=unit,
            rater=self.rater[keep],
            value=self.value[keep],
            position=self.position[keep],
            cluster_of_unit=np.unique(self.cluster_of_unit[units], return_inverse=True)[1],
        )

    def pairable(self) -> "Table":
        return self.only(self.sizes[self.unit] > 1)

    def shown(self, code: int) -> Any:
        label = self.labels[code]
        return list(label) if isinstance(label, tuple) else label


def tabulate(
    units: Sequence[Hashable],
    raters: Sequence[Hashable],
    values: Sequence[Any],
    level: str,
    clusters: Sequence[Hashable] | None = None,
) -> Table:
    """None is a missing answer. Where a rater answered a unit twice, the later answer stands."""
    if level not in LEVELS:
        raise ValueError(f"The level must be one of {', '.join(LEVELS)}.")
    if not len(units) == len(raters) == len(values) == len(units if clusters is None else clusters):
        raise ValueError("Units, raters, values and clusters must be equally long.")
    position = np.flatnonzero([value is not None for value in values])
    labels, value = encode(_comparable([each for each in values if each is not None], level))
    if level in NUMERIC_LEVELS:
        _check_numbers(labels, level)
    unit = encode(units)[1][position]
    cluster = unit if clusters is None else encode(clusters)[1][position]
    names, rater = encode(raters)
    rater = rater[position]
    cluster_of_unit = np.zeros(len(units), dtype=np.intp)
    cluster_of_unit[unit] = cluster
    if (cluster_of_unit[unit] != cluster).any():
        raise ValueError("A unit must lie in one cluster.")
    from_the_end = np.unique((unit * len(names) + rater)[::-1], return_index=True)[1]
    table = Table(level, unit, rater, value, position, cluster_of_unit, labels, names)
    return table.only(len(unit) - 1 - from_the_end)


def encode(things: Sequence[Any]) -> tuple[list[Any], Ints]:
    """Codes follow sorted order, so that the order of the rows cannot move a seeded interval."""
    things = things.tolist() if isinstance(things, np.ndarray) else things
    if len(things) and all(type(thing) is float for thing in things):
        numbers, places = np.unique(np.array(things), return_inverse=True)
        return numbers.tolist(), places
    distinct = list(dict.fromkeys(things))
    try:
        distinct.sort()
    except TypeError:
        distinct.sort(key=repr)
    codes = dict(zip(distinct, range(len(distinct)), strict=True))
    return distinct, np.fromiter(map(codes.__getitem__, things), dtype=np.intp, count=len(things))


def _comparable(values: list[Any], level: str) -> list[Any]:
    if level not in ("masi", "spans"):
        return values if not values or not isinstance(values[0], np.generic) else np.array(values).tolist()
    convert = _merged if level == "spans" else _members
    by_identity = {id(value): value for value in values}
    converted = {key: convert(value) for key, value in by_identity.items()}
    return [converted[id(value)] for value in values]


def _members(chosen: Any) -> tuple[Any, ...]:
    return tuple(sorted(set(chosen), key=repr))


def _merged(spans: Any) -> tuple[tuple[int, int], ...]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted((span["start"], span["end"]) for span in spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        elif start < end:
            merged.append((start, end))
    return tuple(merged)


def _check_numbers(labels: list[Any], level: str) -> None:
    if not all(issubclass(kind, int | float) for kind in set(map(type, labels))):
        raise ValueError(f"Values at the {level} level must be numbers.")
    numbers = np.array(labels, dtype=float)
    if not np.isfinite(numbers).all():
        raise ValueError(f"Values at the {level} level must be finite.")
    if level == "ratio" and (numbers < 0).any():
        raise ValueError("Values at the ratio level must not be negative.")
