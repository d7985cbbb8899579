"""The places, time and money that a study needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_DOWN, ROUND_UP, Decimal
from math import ceil, sqrt
from statistics import mean
from typing import Any

from django.db.models import Count, Q, Sum

from annotation.labelling.batches.overview import work_left
from annotation.labelling.batches.progress import turns_of
from annotation.labelling.statistics.cache import batch_count
from annotation.models.batches import Batch
from annotation.models.collections import collection_of
from annotation.models.studies import TAKES_PLACE, Step, Study
from annotation.studies.flow.modes import work_of
from annotation.studies.launch.pace import Pace, pace_of
from annotation.studies.training.steps import training_minutes

CENT = Decimal("0.01")
SAMPLED_ITEMS = 5000
STEP_MINUTES = {Step.CONSENT: 1.0, Step.SURVEY: 1.0}


@dataclass(frozen=True)
class StudyEstimate:
    pace: Pace
    turns: int
    turns_left: int
    gold_rate: float
    turns_per_submission: int
    work_minutes: float
    other_minutes: float
    minutes: int
    prolific_maximum_minutes: int
    places: int
    places_at_most: int
    hours: float
    currency: str
    cost: Decimal
    fees: Decimal
    hourly: Decimal
    reward_for_minimum: Decimal
    reward_for_target: Decimal
    cost_at_target: Decimal


def prolific_maximum(minutes: int) -> int:
    """The lowest maximum time that Prolific allows for an estimate of that many minutes."""
    return ceil(2 + 2 * minutes + 2 * sqrt(minutes))


def submission_turns(lengths: Sequence[int], quota: int | None, cap: int | None) -> float | None:
    """The mean, since a worker finishes the item that passes the quota. None: the work runs out first."""
    sizes, turns, items = [], 0, 0
    for length in lengths:
        turns, items = turns + length, items + 1
        if (quota and turns >= quota) or items == cap:
            sizes.append(turns)
            turns = items = 0
    return mean(sizes) if sizes else None


def estimate_of(study: Study, *, pace: Pace | None = None, is_whole: bool = False) -> StudyEstimate:
    """For what is handed out now. `is_whole` looks beyond a pilot, to the full batch."""
    batch, pace = study.batch, pace or pace_of(study)
    if collection := collection_of(study):
        # With no limit on places, the figures are for one.
        places = study.places or 1
        counts = {"turns": 0, "turns_left": 0, "gold_rate": 0, "turns_per_submission": 0}
        return _priced(
            study,
            work_of(collection.way).minutes(collection),
            places,
            pace=pace,
            places_at_most=places,
            **counts,
        )
    ordinary = batch.items.filter(is_erased=False, is_gold=False)
    totals = {
        "all": Sum(turns_of(), default=0),
        "out": Sum(turns_of(), filter=batch.handed_out or None, default=0),
    }
    sums, wanted = batch_count(batch, "turns", lambda: ordinary.aggregate(**totals)), work_left(batch)
    turns = sums["all"] if is_whole else sums["out"]
    left = wanted.turns + (turns - sums["out"]) * batch.raters

    lengths = _first_lengths(batch, is_whole=is_whole)
    gold_rate = batch.gold_rate if batch.gold_rate < 1 and batch.golds.in_use().exists() else 0
    everything = turns / (1 - gold_rate)
    each = submission_turns(lengths, study.quota, batch.cap) or min(everything, study.quota or everything)

    under_way = Q(ended_at=None, left_out="")
    so_far = study.participations.aggregate(
        finished=Count("pk", filter=TAKES_PLACE),
        begun=Sum("turns_done", filter=under_way, default=0),
    )
    # Nobody rates an item twice, so a small batch needs as many people as it has raters.
    people = wanted.most_raters if turns == sums["out"] else batch.raters

    def places_for(wanted: int, fewest: int) -> int:
        more = ceil(round((wanted / (1 - gold_rate) + so_far["begun"]) / each, 6)) if wanted and each else 0
        return int(so_far["finished"] + max(more, fewest))

    places = places_for(left, people)
    added = (batch.max_raters or batch.raters) - batch.raters
    return _priced(
        study,
        each * pace.seconds_per_turn / 60,
        places,
        pace=pace,
        turns=turns,
        turns_left=left,
        gold_rate=gold_rate,
        turns_per_submission=round(each),
        places_at_most=places_for(left + turns * added, people + added) if left else places,
    )


def _priced(study: Study, work: float, places: int, **counts: Any) -> StudyEstimate:
    """`work` is in minutes."""
    other = _other_minutes(study)
    minutes = _whole_minutes(work + other)
    at_target = _pay_for(minutes, study.target_hourly)
    pay = (study.reward * places).quantize(CENT)
    return StudyEstimate(
        **counts,
        work_minutes=round(work, 1),
        other_minutes=round(other, 1),
        minutes=minutes,
        prolific_maximum_minutes=prolific_maximum(minutes),
        places=places,
        hours=round(places * minutes / 60, 1),
        currency=study.currency,
        cost=pay + _fee_on(pay, study),
        fees=_fee_on(pay, study),
        hourly=(study.reward * 60 / minutes).quantize(CENT, ROUND_DOWN),
        reward_for_minimum=_pay_for(minutes, study.minimum_hourly),
        reward_for_target=at_target,
        cost_at_target=at_target * places + _fee_on(at_target * places, study),
    )


def advertised_minutes(study: Study) -> int | None:
    """What an arriving worker is told: the estimate at the study's own pace, cheap enough for a crowd."""
    if collection := collection_of(study):
        return _whole_minutes(work_of(collection.way).minutes(collection) + _other_minutes(study))
    if not study.quota:
        return None
    batch = study.batch
    lengths = _first_lengths(batch)
    each = submission_turns(lengths, study.quota, batch.cap) or min(sum(lengths), study.quota)
    return _whole_minutes(each * study.seconds_per_turn / 60 + _other_minutes(study))


def _first_lengths(batch: Batch, *, is_whole: bool = False) -> list[int]:
    items = batch.items.filter(Q() if is_whole else batch.handed_out, is_erased=False, is_gold=False)
    lengths = items.order_by("position").values_list(turns_of(), flat=True)[:SAMPLED_ITEMS]
    return list(batch_count(batch, "all lengths" if is_whole else "lengths", lambda: list(lengths)))


def _other_minutes(study: Study) -> float:
    return training_minutes(study) + sum(STEP_MINUTES.get(step, 0) for step in study.steps)


def _whole_minutes(minutes: float) -> int:
    return max(1, ceil(round(minutes, 6)))


def _pay_for(minutes: int, hourly: Decimal) -> Decimal:
    return (hourly * minutes / 60).quantize(CENT, ROUND_UP)


def _fee_on(pay: Decimal, study: Study) -> Decimal:
    return (pay * study.fee_percent / 100).quantize(CENT, ROUND_UP)
