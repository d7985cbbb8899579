"""Cuts a long conversation into windows, each of which is one item."""

from collections.abc import Sequence
from math import ceil

Window = tuple[int, int | None]
WHOLE: Window = (0, None)


def cut(roles: Sequence[str], most: int) -> list[Window]:
    """The fewest windows of at most `most` turns, about equal in length. The last one's end is None.

    System and tool turns get no questions, so they are not counted and never make a window alone.
    """
    spoken = [index for index, role in enumerate(roles) if role in ("user", "assistant")]
    starts = [0, *(spoken[start] for start in _starts([roles[index] for index in spoken], most)[1:])]
    return list(zip(starts, [*starts[1:], None], strict=True))


def _starts(roles: Sequence[str], most: int) -> list[int]:
    """A cut moves a little to fall before a user turn, so that a reply stays with its message."""
    starts = [0]
    for left in range(ceil(len(roles) / most), 1, -1):
        start = starts[-1]
        size = (len(roles) - start) / left
        # This window and those after it must each have from 1 to `most` turns.
        possible = range(
            max(start + 1, len(roles) - (left - 1) * most), min(start + most, len(roles) - left + 1) + 1
        )
        nearest = sorted(possible, key=lambda index: abs(index - start - size))
        near = (index for index in nearest if abs(index - start - size) <= max(1, size / 4))
        starts.append(next((index for index in near if roles[index] == "user"), nearest[0]))
    return starts
