"""What each worker's answers and times show. It reads the whole batch, so it is stored."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
from django.db.models import QuerySet
from numpy.typing import NDArray

from annotation.labelling.batches.adaptive_raters import compared_questions, is_near
from annotation.labelling.batches.worker_progress import describe_workers, enrolments_of
from annotation.labelling.statistics.cache import BatchStatistic, Freshness
from annotation.models.answers import Annotation
from annotation.models.batches import Batch, Standing
from annotation.quality.ratings import (
    Owners,
    Ratings,
    counted_in,
    first_ratings,
    load_ratings,
    ratings_compared,
)
from annotation.quality.stats.table import Floats, Ints, encode, is_first, narrow, pairs_within, rows_of_each
from annotation.quality.workers.evidence import (
    AnswerStreak,
    Crowd,
    Habits,
    Share,
    clustered_share,
    longest_run,
)
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question

# Raise it when a figure changes, so that stored ones are made again.
EDITION = 2
_ROWS_AT_ONCE = 100_000

Flags = NDArray[np.bool_]


@dataclass
class Figures:
    agreement: Share | None = None
    agreement_by_question: dict[str, Share | None] = field(default_factory=dict)
    runs: list[AnswerStreak] = field(default_factory=list)
    seconds_per_turn: float | None = None
    is_script: bool = False


def stored_figures(batch: Batch) -> tuple[dict[str, Figures], Freshness]:
    """By pseudonym. Empty for a large batch until its first job is done."""
    figures, freshness = WORKER_FIGURES.current(batch)
    return {name: _revive(each) for name, each in (figures or {}).items()}, freshness


def _revive(stored: dict[str, Any]) -> Figures:
    return Figures(
        stored["agreement"] and Share(**stored["agreement"]),
        {key: share and Share(**share) for key, share in stored["agreement_by_question"].items()},
        [AnswerStreak(**run) for run in stored["runs"]],
        stored["seconds_per_turn"],
        stored["is_script"],
    )


def _measure(batch: Batch) -> dict[str, Figures]:
    """An excluded worker is still measured against the rest, but nobody is measured against them."""
    out = batch.enrolments.filter(standing=Standing.EXCLUDED)
    excluded = frozenset(out.values_list("annotator__pseudonym", flat=True))
    figures: dict[str, Figures] = defaultdict(Figures)
    for worker in describe_workers(batch, list(enrolments_of(batch))):
        figures[worker.pseudonym].seconds_per_turn = worker.seconds_per_turn
        figures[worker.pseudonym].is_script = worker.kind == "script"
    given = Annotation.objects.counted(despite=["excluded"]).filter(batch=batch)
    for name in given.filter(is_by_members_token=True).values_list("annotator", flat=True).distinct():
        figures[name].is_script = True
    questions = compared_questions(scheme_of(batch.scheme))
    ratings = load_ratings(given, questions)
    if not ratings:
        return dict(figures)
    owners = next(iter(ratings.values())).owners
    is_peer = np.array([name not in excluded for name in owners.names], np.bool_)
    is_compared = _is_among_first(batch, given, owners)
    pooled = np.zeros((2, len(owners.pk)))
    for key, question in questions.items():
        answers = ratings.pop(key)
        tallies = _agreement(question, answers.only(is_compared[answers.owner]), is_peer)
        pooled += tallies
        for name, share in _shares(owners, tallies):
            figures[name].agreement_by_question[key] = share
        for name, run in _runs(key, answers, is_peer):
            figures[name].runs.append(run)
    for name, share in _shares(owners, pooled):
        figures[name].agreement = share
    return dict(figures)


WORKER_FIGURES = BatchStatistic("worker_quality", _measure, EDITION)


def _shares(owners: Owners, tallies: Floats) -> Iterator[tuple[str, Share]]:
    """Of each worker who was compared with anyone."""
    for name, rows in zip(owners.names, rows_of_each(owners.rater, len(owners.names)), strict=True):
        scored = rows[tallies[1, rows] > 0]
        conversation = np.unique(owners.conversation[scored], return_inverse=True)[1]
        hits, answers = (np.bincount(conversation, each[scored]) for each in tallies)
        if share := clustered_share(list(zip(hits.tolist(), answers.astype(int).tolist(), strict=True))):
            yield name, share


def _is_among_first(batch: Batch, given: QuerySet[Annotation], owners: Owners) -> Flags:
    """Only hard items get more, which would count against whoever happened to be given them."""
    if ratings_compared(batch) is None:
        return np.ones(len(owners.pk), np.bool_)
    # An excluded worker's place among the first is also their replacement's.
    firsts = (first_ratings(batch, each).values_list("pk", flat=True) for each in (given, counted_in(batch)))
    return np.isin(
        owners.pk, np.concatenate([np.fromiter(each.iterator(10_000), np.int64) for each in firsts])
    )


def _agreement(question: Question, ratings: Ratings, is_peer: Flags) -> Floats:
    """For each annotation, the hits and the answers.

    Each answer scores the share of the other raters of its turn who gave it too.
    """
    tallies = np.zeros((2, len(ratings.owners.pk)))
    for part in _whole_units(ratings):
        unit, rater = part.unit_keys(), part.raters()
        matches, peers = np.zeros((2, len(part)))
        for one, other in pairs_within(unit):
            are_near = _are_near(question, part, one, other)
            for mine, theirs in ((one, other), (other, one)):
                counts = is_peer[rater[theirs]] & (rater[mine] != rater[theirs])
                peers[mine] += counts
                matches[mine] += counts & are_near
        scored = peers > 0
        np.add.at(tallies[0], part.owner[scored], matches[scored] / peers[scored])
        np.add.at(tallies[1], part.owner[scored], 1.0)
    return tallies


def _whole_units(ratings: Ratings) -> Iterator[Ratings]:
    """The answers sorted by unit, a part at a time."""
    keys = ratings.unit_keys()
    order = np.argsort(keys, kind="stable")
    cuts = np.searchsorted(keys, keys[order[_ROWS_AT_ONCE::_ROWS_AT_ONCE]], sorter=order)
    del keys
    return map(ratings.only, np.split(order, cuts))


def _are_near(question: Question, ratings: Ratings, one: Ints, other: Ints) -> Flags:
    values, width = ratings.values, len(ratings.values)
    pairs, which = np.unique(
        ratings.code[one].astype(np.intp) * width + ratings.code[other], return_inverse=True
    )
    return np.array([is_near(question, values[n // width], values[n % width]) for n in pairs.tolist()])[which]


def _runs(key: str, ratings: Ratings, is_peer: Flags) -> Iterator[tuple[str, AnswerStreak]]:
    if not ratings:
        return
    texts, codes = encode([orjson.dumps(value).decode() for value in ratings.values])
    answers, starts = narrow(codes)[ratings.code], np.flatnonzero(is_first(ratings.owner))
    lowest = np.minimum.reduceat(answers, starts)
    items = np.where(lowest == np.maximum.reduceat(answers, starts), lowest, -1)
    names, rater = ratings.owners.names, ratings.raters()
    crowd = Crowd(Habits(answers[is_peer[rater]], items[is_peer[rater[starts]]]), texts)
    theirs = (rows_of_each(each, len(names)) for each in (rater, rater[starts]))
    for name, is_in_crowd, rows, item_rows in zip(names, is_peer.tolist(), *theirs, strict=True):
        if len(rows):
            yield (
                name,
                longest_run(key, Habits(answers[rows], items[item_rows]), crowd, is_in_crowd=is_in_crowd),
            )
