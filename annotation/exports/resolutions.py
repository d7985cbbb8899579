"""The resolutions that follow from exactly the ratings that an export holds."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

import orjson

from annotation.answers.models import Resolution
from annotation.batches.models import Batch
from annotation.exports.annotations import in_batch
from annotation.exports.encoding import encode_resolution, encode_tally
from annotation.quality.consensus.models import BY_HAND, Reason
from annotation.quality.consensus.outcomes import Outcome, Outcomes, Unit, find_outcomes
from annotation.quality.consensus.resolving import consensus_of, is_fresh
from annotation.quality.consensus.selectors import standing, with_tally
from annotation.quality.ratings import counted_in, load_ratings
from annotation.schemes.catalogue import scheme_of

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
        self._found: dict[str, Outcomes] | None = None
        self._by_hand: dict[int, dict[Place, bytes]] = defaultdict(dict)
        self._turns: dict[int, set[int | None]] = defaultdict(set)
        consensus = consensus_of(batch)
        if not is_fresh(batch, consensus):
            self._count(consensus.method)

    def resolve(self, ids: list[int]) -> Iterator[tuple[int, list[bytes]]]:
        """Each conversation's, as JSON. They are rewritten as votes come in, so their ids give no order."""
        found = self._stored(ids) if self._found is None else self._counted(ids, self._found)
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

    def _count(self, method: str) -> None:
        batch = self._batch
        by_hand = list(batch.resolutions.filter(method__in=BY_HAND).values_list(*_COLUMNS))
        adjudicated: dict[str, dict[Unit, Any]] = defaultdict(dict)
        for pk, turn, question, value, *_how in by_hand:
            adjudicated[question][pk, turn] = orjson.loads(value)
        ratings = load_ratings(counted_in(batch))
        self._found = find_outcomes(
            scheme_of(batch.scheme), ratings, adjudicated, method=method, options=batch.options
        )
        for pk, turn, question, value, *how in by_hand:
            beneath = self._found.get(question, {}).pop((pk, turn), None)
            if beneath is None or beneath.reason != Reason.MOOT:
                self._by_hand[pk][turn is None, turn, question] = encode_resolution(
                    turn, question, orjson.loads(value), how, self._tally(beneath)
                )
        for outcomes in self._found.values():
            for pk, turn in outcomes:
                self._turns[pk].add(turn)

    def _counted(self, ids: list[int], found: dict[str, Outcomes]) -> dict[int, dict[Place, bytes]]:
        encoded = {pk: self._by_hand.pop(pk, {}) for pk in ids}
        scheme = self._batch.scheme.key
        for pk in ids:
            for turn in self._turns.pop(pk, ()):
                for question, outcomes in found.items():
                    if (each := outcomes.pop((pk, turn), None)) and not each.reason:
                        encoded[pk][turn is None, turn, question] = encode_resolution(
                            turn,
                            question,
                            each.value,
                            (scheme, each.method, each.confidence),
                            self._tally(each),
                        )
        return encoded

    def _tally(self, outcome: Outcome | None) -> bytes:
        if outcome is None:
            return encode_tally(self._name)
        votes = [{"value": value, "count": count} for value, count in outcome.votes]
        return encode_tally({**self._name, "raters": outcome.raters, "votes": votes})
