"""The resolutions that follow from exactly the ratings that an export holds."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import orjson
from django.db.models import QuerySet

from annotation.answers.models import Resolution
from annotation.batches.models import Batch
from annotation.exports.annotations import in_batch
from annotation.quality.consensus.models import BY_HAND, Reason
from annotation.quality.consensus.outcomes import Outcome, Outcomes, Unit, find_outcomes
from annotation.quality.consensus.resolving import consensus_of, is_fresh
from annotation.quality.consensus.selectors import standing, with_tally
from annotation.quality.ratings import counted_in, load_ratings
from annotation.schemes.catalogue import scheme_of

# A conversation's pk, and one of its resolutions in the shape of Turnmark JSONL.
Placed = tuple[int, dict[str, Any]]


def imported_resolutions(ids: list[int]) -> Iterator[Placed]:
    """In their file's order."""
    return _stored(Resolution.objects.filter(conversation__in=ids, batch=None), None)


class Resolver:
    """One batch's resolutions. Make and use it within one snapshot. It writes nothing.

    It reads the stored consensus or, if a rating has come in since, works it out again.
    """

    def __init__(self, batch: Batch, *, is_named: bool) -> None:
        self._batch = batch
        self._name = batch.name if is_named else None
        consensus = consensus_of(batch)
        self._found: dict[str, Outcomes] | None = None
        self._by_hand: dict[int, list[dict[str, Any]]] = defaultdict(list)
        self._units: dict[int, set[int | None]] = defaultdict(set)
        if not is_fresh(batch, consensus):
            self._count(consensus.method)

    def resolve(self, ids: list[int]) -> list[Placed]:
        if self._found is None:
            rows = Resolution.objects.filter(in_batch(self._batch.pk), conversation__in=ids)
            found = list(_stored(rows, self._name))
        else:
            found = [(pk, record) for pk in ids for record in self._counted(pk, self._found)]
        # They are rewritten as votes come in, so their ids mean nothing.
        return sorted(found, key=lambda each: (each[1]["turn"] is None, each[1]["turn"], each[1]["question"]))

    def _count(self, method: str) -> None:
        batch = self._batch
        columns = ("conversation", "turn", "question", "value", "scheme", "method", "confidence")
        by_hand = list(batch.resolutions.filter(method__in=BY_HAND).values_list(*columns))
        adjudicated: dict[str, dict[Unit, Any]] = defaultdict(dict)
        for conversation, turn, question, value, *_how in by_hand:
            adjudicated[question][conversation, turn] = orjson.loads(value)
        self._found = found = find_outcomes(
            scheme_of(batch.scheme),
            load_ratings(counted_in(batch)),
            adjudicated,
            method=method,
            options=batch.options,
        )
        for conversation, turn, question, value, *how in by_hand:
            beneath = found.get(question, {}).pop((conversation, turn), None)
            if beneath is None or beneath.reason != Reason.MOOT:
                record = _record(turn, question, orjson.loads(value), *how, batch=self._name)
                self._by_hand[conversation].append(record | (_tally(beneath) if beneath else {}))
        for outcomes in found.values():
            for conversation, turn in outcomes:
                self._units[conversation].add(turn)

    def _counted(self, pk: int, found: dict[str, Outcomes]) -> Iterator[dict[str, Any]]:
        yield from self._by_hand.get(pk, ())
        scheme = self._batch.scheme.key
        for turn in self._units.get(pk, ()):
            for question, outcomes in found.items():
                if (each := outcomes.get((pk, turn))) and not each.reason:
                    how = (scheme, each.method, each.confidence)
                    yield _record(turn, question, each.value, *how, batch=self._name) | _tally(each)


def _stored(rows: QuerySet[Resolution], batch: str | None) -> Iterator[Placed]:
    columns = ("conversation", "turn", "question", "value", "tally", "scheme", "method", "confidence")
    for pk, turn, question, value, tally, *how in (
        with_tally(standing(rows)).order_by("pk").values_list(*columns)
    ):
        yield pk, _record(turn, question, orjson.loads(value), *how, batch=batch) | orjson.loads(tally)


def _record(turn: int | None, question: str, value: Any, *how: Any, batch: str | None) -> dict[str, Any]:
    record = {"turn": turn, "question": question, "value": value}
    scheme, method, confidence = how
    if scheme:
        record["scheme"] = scheme
    if method:
        record["method"] = method
    if confidence is not None:
        record["confidence"] = float(confidence)
    if batch is not None:
        record["batch"] = batch
    return record


def _tally(outcome: Outcome) -> dict[str, Any]:
    votes = [{"value": value, "count": count} for value, count in outcome.votes]
    return {"raters": outcome.raters, "votes": votes}
