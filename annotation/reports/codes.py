"""Columns of small whole numbers that stand for names, values and places. No Django here."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def narrow(numbers: ArrayLike) -> Array:
    """In as few bytes as hold them, so widen them before any arithmetic. None may be under -1."""
    column = np.asarray(numbers)
    return column.astype(np.min_scalar_type(-1 - int(column.max(initial=0))), copy=False)


def joined(pieces: Sequence[Array]) -> Array:
    return np.concatenate([np.zeros(0, np.int8), *pieces])


def numbered(*columns: ArrayLike) -> Array:
    """For each row, the rank from 0 of its whole numbers among the distinct rows."""
    keys, span = np.zeros(len(np.asarray(columns[0])), np.int64), 1
    if not len(keys):
        return keys
    for column in map(np.asarray, columns):
        low = int(column.min())
        size = int(column.max()) - low + 1
        if span * size >= 2**62:
            keys, span = numbered(keys).astype(np.int64), len(keys)
        keys *= size
        keys += column
        keys -= low
        span *= size
    if span <= 4 * len(keys):
        seen = np.zeros(span, bool)
        seen[keys] = True
        ranks = np.cumsum(seen, dtype=np.int32)[keys]
        ranks -= 1
        return ranks
    # The rows come nearly in order, which a stable sort is quick with.
    order = keys.argsort(kind="stable")
    keys.sort(kind="stable")
    is_new = np.concatenate([[False], keys[1:] != keys[:-1]])
    del keys
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.cumsum(is_new, dtype=np.int32)
    return ranks


def size_of(codes: Array) -> int:
    return int(codes.max(initial=-1)) + 1


def by_code(codes: Array, column: Array) -> Array:
    """For each code, what `column` holds in the last row that has it."""
    found = np.zeros(size_of(codes), column.dtype)
    found[codes] = column
    return found


def first_rows(codes: Array) -> Array:
    """The row at which each code first stands, in the order of the rows."""
    first = np.full(size_of(codes), len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return np.sort(first[first < len(codes)])


def runs(starts: Array, lengths: Array) -> Array:
    """The ranges of these starts and lengths, one after another."""
    found: Array = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    found += np.arange(len(found))
    return found


def places(conversations: Array, turns: Array) -> Array:
    """One number for each conversation's id and turn, in their order. No turn is -1."""
    found = conversations.astype(np.int64)
    found <<= 31
    found += turns
    found += 1
    return found


def unplaced(found: Array) -> tuple[Array, Array]:
    return found >> 31, (found & (2**31 - 1)) - 1


def distinct(numbers: Array) -> Array:
    ordered = np.sort(numbers, kind="stable")
    return ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])] if len(ordered) else ordered


def is_among(numbers: Array, ordered: Array) -> Array:
    if not len(ordered):
        return np.zeros(len(numbers), bool)
    return np.asarray(ordered.take(ordered.searchsorted(numbers), mode="clip") == numbers)


def turn_column(turns: Sequence[int | None]) -> Array:
    return narrow([-1 if turn is None else turn for turn in turns])
