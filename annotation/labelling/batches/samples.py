"""Chooses a batch's items: seeded samples, and windows of long conversations."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import ceil
from typing import TypeVar

T = TypeVar("T")


def apportion(sizes: Mapping[str, int], wanted: int) -> dict[str, int]:
    """Shares `wanted` among strata in proportion to their sizes, by largest remainders.

    Equal remainders go to the strata that come first in `sizes`.
    """
    total = sum(sizes.values())
    if not 0 <= wanted <= total:
        raise ValueError(f"Cannot take {wanted} of {total}.")
    if not total:
        return dict.fromkeys(sizes, 0)
    shares = {name: size * wanted // total for name, size in sizes.items()}
    by_remainder = sorted(sizes, key=lambda name: -(sizes[name] * wanted % total))
    for name in by_remainder[: wanted - sum(shares.values())]:
        shares[name] += 1
    return shares


def draw(pool: Sequence[tuple[T, str]], *, seed: int, size: int | None = None) -> list[T]:
    """`size` members of a pool of (member, stratum) pairs, or all of them, in shuffled order."""
    chance = random.Random(seed)
    if size is None:
        chosen = [member for member, _stratum in pool]
    else:
        strata: dict[str, list[T]] = defaultdict(list)
        for member, stratum in pool:
            strata[stratum].append(member)
        # The seed breaks ties, or many small strata would always favour the start of the file.
        names = list(strata)
        chance.shuffle(names)
        shares = apportion({name: len(strata[name]) for name in names}, size)
        chosen = [member for name in names for member in chance.sample(strata[name], shares[name])]
    chance.shuffle(chosen)
    return chosen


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
