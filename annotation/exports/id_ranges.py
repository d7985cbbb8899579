"""Which conversations an export holds, as runs of ids: a whole dataset is usually one run."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence


def as_runs(ascending: Iterable[int]) -> list[list[int]]:
    """Each run is its first id and its last."""
    runs: list[list[int]] = []
    for pk in ascending:
        if runs and runs[-1][1] == pk - 1:
            runs[-1][1] = pk
        else:
            runs.append([pk, pk])
    return runs


def ids_in(runs: Iterable[Sequence[int]]) -> list[int]:
    return [pk for first, last in runs for pk in range(first, last + 1)]


def holds_any(runs: Iterable[Sequence[int]], ascending: Sequence[int]) -> bool:
    for first, last in runs:
        place = bisect_left(ascending, first)
        if place < len(ascending) and ascending[place] <= last:
            return True
    return False
