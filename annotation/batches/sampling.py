"""Seeded order and samples. The same pool and seed always give the same result."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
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
