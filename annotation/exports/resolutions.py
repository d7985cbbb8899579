"""The resolutions that follow from exactly the ratings that an export holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from annotation.answers.models import Resolution
from annotation.batches.models import Batch
from annotation.exports.annotations import Rating, in_batch
from annotation.quality.consensus.models import BY_HAND, Method, Reason
from annotation.quality.consensus.outcomes import Outcome, Outcomes, Unit, find_outcomes
from annotation.quality.consensus.resolving import consensus_of, is_fresh
from annotation.quality.consensus.selectors import standing, with_tally
from annotation.quality.ratings import Ratings, counted_in, load_ratings
from annotation.schemes.catalogue import scheme_of

# A conversation's pk, and one of its resolutions in the shape of Turnmark JSONL.
Placed = tuple[int, dict[str, Any]]


def weighs_workers(batch: Batch) -> bool:
    """Such a method learns from the whole batch, so no chunk can be resolved by itself."""
    return consensus_of(batch).method != Method.MAJORITY


def imported_resolutions(ids: list[int]) -> Iterator[Placed]:
    """In their file's order."""
    return _stored(Resolution.objects.filter(conversation__in=ids, batch=None), None)


class Resolver:
    """One batch's resolutions. Make and use it within one snapshot. It writes nothing.

    A majority is counted a chunk at a time, from ratings that are in memory anyway. Other methods use the
    stored consensus or, if a rating has come in since, work it out again.
    """

    def __init__(self, batch: Batch, *, is_named: bool) -> None:
        self._batch, self._scheme = batch, scheme_of(batch.scheme)
        self._name = batch.name if is_named else None
        consensus = consensus_of(batch)
        self._method = consensus.method
        self._is_stored = self._method != Method.MAJORITY and is_fresh(batch, consensus)
        self._whole: dict[int, list[Placed]] | None = None
        if self._method != Method.MAJORITY and not self._is_stored:
            self._whole = defaultdict(list)
            for placed in self._counted(load_ratings(counted_in(batch)), batch.resolutions.all()):
                self._whole[placed[0]].append(placed)

    def resolve(self, ids: list[int], ratings: Sequence[Rating]) -> list[Placed]:
        rows = Resolution.objects.filter(in_batch(self._batch.pk), conversation__in=ids)
        if self._whole is not None:
            found = [placed for pk in ids for placed in self._whole.pop(pk, ())]
        elif self._is_stored:
            found = list(_stored(rows, self._name))
        else:
            found = list(self._counted(_columns(ratings), rows))
        return sorted(found, key=lambda each: (each[1]["turn"] is None, each[1]["turn"], each[1]["question"]))

    def _counted(self, ratings: dict[str, Ratings], stored: Any) -> Iterator[Placed]:
        columns = ("conversation", "turn", "question", "value", "scheme", "method", "confidence")
        by_hand = list(stored.filter(method__in=BY_HAND).values_list(*columns))
        adjudicated: dict[str, dict[Unit, Any]] = defaultdict(dict)
        for conversation, turn, question, value, *_rest in by_hand:
            adjudicated[question][conversation, turn] = orjson.loads(value)
        found: dict[str, Outcomes] = find_outcomes(
            self._scheme, ratings, adjudicated, method=self._method, options=self._batch.options
        )
        for conversation, turn, question, value, *how in by_hand:
            beneath = found.get(question, {}).pop((conversation, turn), None)
            if beneath is None or beneath.reason != Reason.MOOT:
                record = _record(turn, question, orjson.loads(value), *how, batch=self._name)
                yield conversation, record | (_tally(beneath) if beneath else {})
        scheme = self._batch.scheme.key
        for question, outcomes in found.items():
            for (conversation, turn), each in outcomes.items():
                if not each.reason:
                    how = [scheme, each.method, each.confidence]
                    yield (
                        conversation,
                        _record(turn, question, each.value, *how, batch=self._name) | _tally(each),
                    )


def _columns(ratings: Sequence[Rating]) -> dict[str, Ratings]:
    columns: dict[str, Ratings] = defaultdict(Ratings)
    for rating in ratings:
        annotator = rating.record["annotator"]
        for answer in rating.record["answers"]:
            into = columns[answer["question"]]
            into.conversation.append(rating.conversation)
            into.turn.append(answer["turn"])
            into.annotator.append(annotator)
            into.value.append(answer["value"])
    return columns


def _stored(rows: Any, batch: str | None) -> Iterator[Placed]:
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
