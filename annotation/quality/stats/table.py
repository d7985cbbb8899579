"""Answers as arrays of codes sorted by cluster and unit.

The arrays are as narrow as their numbers allow, so arithmetic is done on `Table.parts`, which widens them.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer]
Floats = NDArray[np.floating]
# For each answer a place in the sequence, whose entries need not be distinct.
Coded = tuple[Ints, Sequence[Any]]

NUMERIC_LEVELS = ("ordinal", "interval", "ratio")
LEVELS = ("nominal", *NUMERIC_LEVELS, "masi", "spans")
UNITS_A_PART = 30_000


@dataclass(frozen=True)
class Cells:
    """How many raters gave each value to each unit, sorted by unit and then by value."""

    unit: Ints
    value: Ints
    tally: Floats

    def pairs(self) -> Iterator[tuple[Ints, Ints]]:
        return pairs_within(self.unit)


@dataclass(frozen=True)
class RatingTable:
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
        return count_each(self.unit, len(self.cluster_of_unit))

    @cached_property
    def totals(self) -> Floats:
        return count_each(self.value, len(self.labels)).astype(float)

    @cached_property
    def cells(self) -> Cells:
        width = max(len(self.labels), 1)
        keys, tally = np.unique(self.unit.astype(np.intp) * width + self.value, return_counts=True)
        return Cells(keys // width, keys % width, tally.astype(float))

    @property
    def clusters(self) -> int:
        return int(self.cluster_of_unit.max(initial=-1)) + 1

    def parts(self) -> Iterator[tuple[slice, "RatingTable"]]:
        """A few units at a time, numbered from 0, and which of the table's they are."""
        start = 0
        for first in range(0, len(self.sizes), UNITS_A_PART):
            units = slice(first, first + UNITS_A_PART)
            rows = slice(start, start := start + int(self.sizes[units].sum()))
            part = replace(
                self,
                unit=self.unit[rows].astype(np.intp) - first,
                rater=self.rater[rows].astype(np.intp),
                value=self.value[rows].astype(np.intp),
                position=self.position[rows],
                cluster_of_unit=self.cluster_of_unit[units],
            )
            yield units, part

    def sum_of(self, figure: Callable[["RatingTable"], Any]) -> Any:
        return sum(figure(part) for _units, part in self.parts())

    def only(self, units: NDArray[np.bool_]) -> "RatingTable":
        """Units and clusters are numbered afresh; raters and values keep their codes."""
        if units.all():
            return self
        keep = units[self.unit]
        return replace(
            self,
            unit=ranks_of(self.unit[keep]),
            rater=self.rater[keep],
            value=self.value[keep],
            position=self.position[keep],
            cluster_of_unit=ranks_of(self.cluster_of_unit[units]),
        )

    def pairable(self) -> "RatingTable":
        return self.only(self.sizes > 1)

    def shown(self, code: int) -> Any:
        label = self.labels[code]
        return list(label) if isinstance(label, tuple) else label


def tabulate(
    units: Sequence[Hashable],
    raters: Sequence[Hashable],
    values: Sequence[Any],
    level: str,
    clusters: Sequence[Hashable] | None = None,
) -> RatingTable:
    """The sequences are parallel, with one entry for each answer."""
    if not len(units) == len(raters) == len(values) == len(units if clusters is None else clusters):
        raise ValueError("Units, raters, values and clusters must be equally long.")
    names, unit = encode(units)
    cluster = unit if clusters is None else encode(clusters)[1]
    key, each = cluster * len(names) + unit, np.arange(len(unit))
    given = key[[value is not None for value in values]]
    if len(np.unique(given)) != len(np.unique(given % max(len(names), 1))):
        raise ValueError("A unit must lie in one cluster.")
    return tabulate_codes(key, len(names), (each, raters), (each, values), level)


def tabulate_codes(key: Ints, width: int, raters: Coded, values: Coded, level: str) -> RatingTable:
    """An answer's `key` is its cluster times `width`, plus its unit's place in the cluster.

    None is a missing answer. Where a rater answered a unit twice, the later answer stands.
    """
    if level not in LEVELS:
        raise ValueError(f"The level must be one of {', '.join(LEVELS)}.")
    is_given = np.array([value is not None for value in values[1]], np.bool_)
    labels, codes = encode(_comparable([each for each in values[1] if each is not None], level))
    if level in NUMERIC_LEVELS:
        _check_numbers(labels, level)
    value_of = np.zeros(len(is_given), np.intp)
    value_of[is_given] = codes
    names, rater_of = encode(raters[1])
    rater = narrow(rater_of)[raters[0]]
    position = np.lexsort((rater, key)).astype(np.int32)
    if not is_given.all():
        position = position[is_given[values[0]][position]]
    key, rater = key[position], rater[position]
    unit, cluster_of_unit = ranks_of(key), ranks_of(key[is_first(key)] // width)
    del key
    stands = np.roll(is_first(unit) | is_first(rater), -1)
    unit, position = unit[stands], position[stands]
    value = narrow(value_of)[values[0][position]]
    return RatingTable(level, unit, rater[stands], value, position, cluster_of_unit, labels, names)


def narrow(numbers: Ints) -> Ints:
    """In the fewest bytes, so arithmetic on them would overflow. None may be negative."""
    return numbers.astype(np.min_scalar_type(-1 - int(numbers.max(initial=0))))


def count_each(codes: Ints, size: int) -> Ints:
    """As `bincount`, which would first make a wide copy of the codes."""
    counts = np.zeros(size, np.intp)
    np.add.at(counts, codes, 1)
    return counts


def rows_of_each(codes: Ints, size: int) -> list[Ints]:
    """For each code, where it stands, in order."""
    return [*np.split(np.argsort(codes, kind="stable"), np.cumsum(count_each(codes, size)))[:-1]]


def pairs_within(unit: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Every two rows of one unit, once, in parts that hold no row twice on a side. `unit` is sorted."""
    first, gap = np.arange(len(unit)), 0
    while True:
        gap += 1
        first = first[first + gap < len(unit)]
        first = first[unit[first] == unit[first + gap]]
        if not len(first):
            return
        yield first, first + gap


def is_first(numbers: Ints) -> NDArray[np.bool_]:
    """Whether each begins a run of equal numbers."""
    found = np.ones(len(numbers), np.bool_)
    np.not_equal(numbers[1:], numbers[:-1], out=found[1:])
    return found


def ranks_of(ascending: Ints) -> Ints:
    """Numbered from 0 with no gap."""
    ranks = is_first(ascending).astype(np.int32)
    ranks[:1] = 0
    return np.cumsum(ranks, out=ranks)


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
