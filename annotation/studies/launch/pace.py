"""How long a turn takes: measured where it can be, and otherwise the lead's guess."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median
from typing import Any, Literal

from annotation.labelling.batches.progress import turns_of
from annotation.models.assignments import Assignment, AssignmentState
from annotation.models.batches import Standing
from annotation.models.studies import Study

FEWEST_ITEMS = 3
LATEST_ITEMS = 2000
# Nobody reads a turn faster, and a lead clicking through their own study must not lower the pay.
LEAST_SECONDS_A_TURN = 1

Source = Literal["batch", "project", "guess"]


@dataclass(frozen=True)
class Pace:
    seconds_per_turn: float
    source: Source
    items: int = 0
    workers: int = 0


def pace_of(study: Study) -> Pace:
    batch = study.batch
    return (
        _measured("batch", enrolment__batch=batch)
        or _measured(
            "project",
            enrolment__batch__project=batch.project_id,
            enrolment__batch__scheme__key=batch.scheme.key,
        )
        or Pace(study.seconds_per_turn, "guess")
    )


def _measured(source: Source, **where: Any) -> Pace | None:
    """The median worker's, since platforms judge pay by the median and one racer should not set it."""
    timed = Assignment.objects.filter(
        state=AssignmentState.SUBMITTED, active_seconds__gt=0, item__is_erased=False, **where
    ).exclude(enrolment__standing=Standing.EXCLUDED)
    rows = timed.order_by("-finished_at").values_list(
        "enrolment__annotator", "active_seconds", turns_of("item__")
    )[:LATEST_ITEMS]
    read = [row for row in rows if row[1] >= row[2] * LEAST_SECONDS_A_TURN]
    if len(read) < FEWEST_ITEMS:
        return None
    seconds: dict[int, float] = defaultdict(float)
    turns: dict[int, int] = defaultdict(int)
    for worker, spent, length in read:
        seconds[worker] += spent
        turns[worker] += length
    pace = median(seconds[worker] / max(1, turns[worker]) for worker in seconds)
    return Pace(round(pace, 1), source, len(read), len(seconds))
