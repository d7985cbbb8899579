"""What each worker's answers and times show. It reads the whole batch, so it is cached."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import groupby
from operator import itemgetter

import orjson
from django.core.cache import cache
from django.db.models import Sum
from django.utils import timezone

from annotation.answers.models import Annotation
from annotation.batches.models import Batch, Standing
from annotation.batches.workers import describe_workers, enrolments_of
from annotation.quality.ratings import Ratings, load_ratings, stamp
from annotation.quality.workers.doubt import compared_questions, is_near
from annotation.quality.workers.evidence import Habits, Run, Share, clustered_share, longest_run
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question

# While a batch with more answers than this is being labelled, its figures may be a minute old.
LARGE_BATCH = 20_000
GRACE = timedelta(minutes=1)
KEPT_SECONDS = 3600

# By worker and conversation: the hits, and the answers.
Tallies = dict[str, dict[int, list[float]]]


@dataclass
class Figures:
    agreement: Share | None = None
    agreement_by_question: dict[str, Share | None] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)
    seconds_per_turn: float | None = None
    is_script: bool = False


@dataclass(frozen=True)
class Snapshot:
    by_pseudonym: dict[str, Figures]
    stamp: str
    excluded: frozenset[str]
    answers: int
    computed_at: datetime


def snapshot_of(batch: Batch) -> Snapshot:
    key = f"worker-quality:{batch.pk}:{batch.created_at.timestamp()}"
    # Gold and surplus leave the stamp alone, but they count for pace.
    latest = f"{stamp(batch)}:{batch.enrolments.aggregate(all=Sum('submitted'))['all']}"
    out = batch.enrolments.filter(standing=Standing.EXCLUDED)
    excluded = frozenset(out.values_list("annotator__pseudonym", flat=True))
    kept: Snapshot | None = cache.get(key)
    if kept and kept.excluded == excluded:
        may_lag = kept.answers > LARGE_BATCH and timezone.now() - kept.computed_at < GRACE
        if kept.stamp == latest or may_lag:
            return kept
    snapshot = _measure(batch, latest, excluded)
    cache.set(key, snapshot, KEPT_SECONDS)
    return snapshot


def _measure(batch: Batch, latest: str, excluded: frozenset[str]) -> Snapshot:
    """An excluded worker is still measured against the rest, but nobody is measured against them."""
    figures: dict[str, Figures] = defaultdict(Figures)
    for worker in describe_workers(batch, list(enrolments_of(batch))):
        figures[worker.pseudonym].seconds_per_turn = worker.seconds_per_turn
        figures[worker.pseudonym].is_script = worker.kind == "script"
    ratings = load_ratings(Annotation.objects.current().filter(batch=batch, is_gold=False, is_surplus=False))
    pooled = _new_tallies()
    for key, question in compared_questions(scheme_of(batch.scheme)).items():
        if key not in ratings:
            continue
        for name, conversations in _agreement(question, ratings[key], excluded).items():
            figures[name].agreement_by_question[key] = _share(conversations)
            for conversation, (hits, answers) in conversations.items():
                pooled[name][conversation][0] += hits
                pooled[name][conversation][1] += answers
        for name, run in _runs(key, ratings[key], excluded).items():
            figures[name].runs.append(run)
    for name, conversations in pooled.items():
        figures[name].agreement = _share(conversations)
    size = sum(len(each.value) for each in ratings.values())
    return Snapshot(dict(figures), latest, excluded, size, timezone.now())


def _new_tallies() -> Tallies:
    return defaultdict(lambda: defaultdict(lambda: [0.0, 0.0]))


def _share(conversations: dict[int, list[float]]) -> Share | None:
    return clustered_share([(hits, int(answers)) for hits, answers in conversations.values()])


def _agreement(question: Question, ratings: Ratings, excluded: frozenset[str]) -> Tallies:
    """Each answer scores the share of the other raters of its turn who gave it too."""
    units = defaultdict(list)
    for unit, name, value in zip(ratings.units, ratings.annotator, ratings.value, strict=True):
        units[unit].append((name, value))
    tallies = _new_tallies()
    for (conversation, _turn), given in units.items():
        peers = [pair for pair in given if pair[0] not in excluded]
        for name, value in given:
            if matches := [is_near(question, value, theirs) for other, theirs in peers if other != name]:
                tally = tallies[name][conversation]
                tally[0] += sum(matches) / len(matches)
                tally[1] += 1
    return tallies


def _runs(key: str, ratings: Ratings, excluded: frozenset[str]) -> dict[str, Run]:
    items = defaultdict(list)
    rows = sorted(zip(ratings.annotation, ratings.annotator, ratings.value, strict=True), key=itemgetter(0))
    for (_annotation, name), group in groupby(rows, key=itemgetter(0, 1)):
        items[name].append([orjson.dumps(row[2]).decode() for row in group])
    crowd = Habits()
    for name in items.keys() - excluded:
        crowd.add(items[name])
    return {
        name: longest_run(key, own, crowd, is_in_crowd=name not in excluded) for name, own in items.items()
    }
