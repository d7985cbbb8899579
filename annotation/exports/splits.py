"""Train, validation and test splits that keep related conversations together."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from django.utils.translation import gettext as _

from common.refusal import Refusal
from datasets.formats.records import ConversationRecord
from datasets.formats.writer import SPLITS

DEFAULT_SHARES = (80, 10, 10)
MAX_SEED = 2**31 - 1


def check_shares(shares: Sequence[int]) -> None:
    if len(shares) != len(SPLITS) or min(shares) < 0 or sum(shares) != 100:
        raise _bad_shares()


def parse_shares(text: str) -> tuple[int, ...]:
    """From words such as `80/10/10`."""
    try:
        shares = tuple(map(int, text.replace("/", " ").replace(",", " ").split()))
    except ValueError:
        raise _bad_shares() from None
    check_shares(shares)
    return shares


def _bad_shares() -> Refusal:
    return Refusal(
        _("Give three whole percentages, for train, validation and test, that add up to 100: say, 80/10/10.")
    )


class Splitter:
    """Conversations with the same contributor or the same words form a group, which is never divided.

    A group's split follows from the seed and its oldest member alone, so newer data moves nothing, unless it
    joins two groups.
    """

    def __init__(self, shares: Sequence[int], seed: int) -> None:
        self._bounds = list(accumulate(shares))
        self._seed = seed
        self._older: dict[int, int] = {}
        self._drawn: dict[int, str] = {}

    def group(self, oldest_first: Iterable[tuple[int, ConversationRecord]]) -> Iterator[None]:
        """Yields after each conversation, so that the caller can stop."""
        first_with: dict[bytes, int] = {}
        for pk, record in oldest_first:
            words = (
                f"{turn['role']} {' '.join(turn['text'].casefold().split())}" for turn in record["turns"]
            )
            ties = ["\n".join(["words", *words])]
            key = f"conversation {record['id']}"
            if (contributor := record.get("contributor", {}).get("id")) not in (None, ""):
                key = f"contributor {contributor}"
                ties.append(key)
            self._drawn[pk] = self._draw(key)
            for tie in ties:
                self._join(pk, first_with.setdefault(hashlib.sha256(tie.encode()).digest()[:12], pk))
            yield

    def split_of(self, pk: int) -> str:
        return self._drawn[self._oldest(pk)]

    def _draw(self, key: str) -> str:
        percentile = int.from_bytes(hashlib.sha256(f"{self._seed} {key}".encode()).digest()[:8]) * 100 >> 64
        return next(name for name, bound in zip(SPLITS, self._bounds, strict=True) if percentile < bound)

    def _join(self, one: int, other: int) -> None:
        older, newer = sorted((self._oldest(one), self._oldest(other)))
        if older != newer:
            self._older[newer] = older

    def _oldest(self, pk: int) -> int:
        oldest = pk
        while oldest in self._older:
            oldest = self._older[oldest]
        if oldest != pk:
            self._older[pk] = oldest
        return oldest
