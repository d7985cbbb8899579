"""The resolutions that follow from exactly the ratings that an export holds."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

import orjson

from annotation.exports.annotations import in_batch
from annotation.exports.encoding import encode_resolution, encode_tally
from annotation.models.answers import Resolution
from annotation.models.batches import Batch
from annotation.models.quality import BY_HAND, Reason
from annotation.quality.consensus.resolutions import consensus_of, is_fresh
from annotation.quality.consensus.selectors import standing, with_tally
from annotation.quality.consensus.votes import Count, tally_of

_COLUMNS = ("conversation", "turn", "question", "value", "scheme", "method", "confidence")
# Whether it is about the whole conversation, its turn and its question: the order in a file.
Place = tuple[bool, int | None, str]


def imported_resolutions(ids: list[int]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each with its conversation's pk, in their file's order."""
    rows = Resolution.objects.filter(conversation__in=ids, batch=None).order_by("pk")
    for pk, turn, question, value, *how, extra in rows.values_list(*_COLUMNS, "extra"):
        record = orjson.loads(encode_resolution(turn, question, orjson.loads(value), how, encode_tally({})))
        yield pk, record | orjson.loads(extra)


class Resolver:
    """One batch's resolutions. Make and use it within one snapshot. It writes nothing.

    It reads the stored consensus or, if a rating has come in since, works it out again.
    """

    def __init__(self, batch: Batch, *, is_named: bool) -> None:
        self._batch = batch
        self._name = {"batch": batch.name} if is_named else {}
        self._count: Count | None = None
        self._by_hand: dict[int, list[Any]] = defaultdict(list)
        consensus = consensus_of(batch)
        if not is_fresh(batch, consensus):
            by_hand = list(batch.resolutions.filter(method__in=BY_HAND).values_list(*_COLUMNS))
            for pk, *row in by_hand:
                self._by_hand[pk].append(row)
            self._count = Count(batch, consensus.method, (row[:4] for row in by_hand))

    def resolve(self, ids: list[int]) -> Iterator[tuple[int, list[bytes]]]:
        """Each conversation's, as JSON. They are rewritten as votes come in, so their ids give no order."""
        found = self._stored(ids) if self._count is None else self._counted(ids, self._count)
        for pk, by_place in found.items():
            if by_place:
                yield pk, [by_place[place] for place in sorted(by_place)]

    def _stored(self, ids: list[int]) -> dict[int, dict[Place, bytes]]:
        rows = Resolution.objects.filter(in_batch(self._batch.pk), conversation__in=ids)
        found = list(rows.values_list(*_COLUMNS, "extra"))
        # Finding what stands takes subqueries for each row, and only an adjudication needs them.
        if disputed := {row[0] for row in found if row[5] in BY_HAND}:
            found = [row for row in found if row[0] not in disputed]
            found += with_tally(standing(rows.filter(conversation__in=disputed))).values_list(
                *_COLUMNS, "tally"
            )
        encoded: dict[int, dict[Place, bytes]] = defaultdict(dict)
        ending = cache(lambda tally: encode_tally(self._name | orjson.loads(tally)))
        for pk, turn, question, value, *how, tally in found:
            encoded[pk][turn is None, turn, question] = encode_resolution(
                turn, question, orjson.loads(value), how, ending(tally)
            )
        return encoded

    def _counted(self, ids: list[int], count: Count) -> dict[int, dict[Place, bytes]]:
        found, scheme = count.outcomes(ids), self._batch.scheme.key
        encoded: dict[int, dict[Place, bytes]] = defaultdict(dict)
        for pk in ids:
            for turn, question, value, *how in self._by_hand.get(pk, ()):
                beneath = found.get(question, {}).pop((pk, turn), None)
                if beneath is None or beneath.reason != Reason.MOOT:
                    tally = (
                        self._ending(beneath.raters, beneath.votes) if beneath else encode_tally(self._name)
                    )
                    encoded[pk][turn is None, turn, question] = encode_resolution(
                        turn, question, orjson.loads(value), how, tally
                    )
        for question, outcomes in found.items():
            # One for each question, since to a cache 1 and true are the same vote.
            ending = cache(self._ending)
            for (pk, turn), (raters, votes, value, method, confidence, reason) in outcomes.items():
                if not reason:
                    encoded[pk][turn is None, turn, question] = encode_resolution(
                        turn, question, value, (scheme, method, confidence), ending(raters, votes)
                    )
        return encoded

    def _ending(self, raters: int, votes: tuple[tuple[Any, int], ...]) -> bytes:
        return encode_tally(self._name | tally_of(raters, votes))
