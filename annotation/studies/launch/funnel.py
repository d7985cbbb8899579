"""Where a study's workers have got to, and when the work should be done."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Min, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.labelling.batches.overview import work_left
from annotation.models.assignments import Assignment, AssignmentState
from annotation.models.batches import BatchState
from annotation.models.collections import collection_of
from annotation.models.counted import LeftOut
from annotation.models.studies import Outcome, Step, Study
from annotation.quality.gold.services import FIRST_POSITION
from annotation.studies.flow.places import TALLIES

ORDER = list(Step.values)
# The rate is read from the shortest of these that holds enough ratings.
RATE_WINDOWS = (timedelta(hours=1), timedelta(days=1), timedelta(days=7))
FEWEST_RATINGS = 3
SHORTEST_SPAN = timedelta(minutes=1)


@dataclass(frozen=True)
class Stage:
    key: str
    label: str
    count: int
    here_now: int = 0


@dataclass(frozen=True)
class Funnel:
    arrived: int
    stages: list[Stage]
    outcomes: list[Stage]
    ratings_left: int
    ratings_per_hour: float | None
    finishes_at: datetime | None


def outcomes_of(study: Study | None) -> list[Outcome]:
    """Those that can happen in it."""
    never = (Outcome.SCREENED_OUT, Outcome.FAILED_CHECKS) if collection_of(study) else ()
    return [outcome for outcome in Outcome if outcome not in never]


def funnel_of(study: Study) -> Funnel:
    rows = study.participations.values_list("step", "furthest_step", "outcome", "left_out").annotate(
        count=Count("*"), open=Count("pk", filter=Q(ended_at=None, left_out=""))
    )
    reached: Counter[str] = Counter()
    here: Counter[str] = Counter()
    ended: Counter[str] = Counter()
    for step, furthest, outcome, left_out, count, still_open in rows:
        reached.update(dict.fromkeys(ORDER[: ORDER.index(furthest) + 1], count))
        # On the survey, a worker's outcome may be known already.
        here[step] += still_open
        if left_out != LeftOut.WITHDREW:
            ended[outcome] += count
    tallies = study.participations.aggregate(
        **{f"n_{name}": Count("pk", filter=q) for name, q in TALLIES.items()}
    )
    ended[Outcome.COMPLETED], ended[Outcome.WITHDREW] = tallies["n_finished"], tallies["n_withdrew"]
    arrived = reached[ORDER[0]]
    steps = [step for step in study.steps if step not in (Step.SURVEY, Step.END)]
    stages = [
        Stage("arrived", _("Arrived"), arrived),
        *(Stage(step.value, str(step.label), reached[step], here[step]) for step in steps),
        Stage("completed", _("Finished"), ended[Outcome.COMPLETED]),
    ]
    outcomes = [
        Stage("under_way", _("Under way"), tallies["n_under_way"]),
        *(Stage(outcome.value, str(outcome.label), ended[outcome]) for outcome in outcomes_of(study)),
        Stage("handed_back", _("Returned or timed out"), tallies["n_handed_back"]),
        Stage("left_out", _("Left out"), tallies["n_left_out"]),
    ]
    left = work_left(study.batch).ratings
    rate = _ratings_per_hour(study) if left and study.batch.state == BatchState.OPEN else None
    finishes_at = timezone.now() + timedelta(hours=min(left / rate, 24 * 3650)) if rate else None
    return Funnel(arrived, stages, outcomes, left, rate and round(rate, 1), finishes_at)


def _ratings_per_hour(study: Study) -> float | None:
    now = timezone.now()
    # By position, since a join would read every item of the batch.
    golds = study.batch.items.filter(is_gold=True, position__gte=FIRST_POSITION)
    ratings = Assignment.objects.filter(
        enrolment__batch=study.pk, state=AssignmentState.SUBMITTED, is_surplus=False
    ).exclude(Q(item__in=golds) | Q(participation__left_out__gt=""))
    for window in RATE_WINDOWS:
        recent = ratings.filter(finished_at__gte=now - window).aggregate(
            n=Count("*"), since=Min("claimed_at")
        )
        if recent["n"] >= FEWEST_RATINGS:
            span = min(window, max(SHORTEST_SPAN, now - recent["since"]))
            return float(recent["n"] / (span / timedelta(hours=1)))
    return None
