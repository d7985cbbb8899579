"""Each worker's count and pace, in a number of queries that does not grow with the workers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

from django.db.models import Count, Exists, F, Max, OuterRef, QuerySet, Window
from django.db.models.functions import Coalesce, RowNumber
from django.utils import timezone

from accounts.models import ApiToken
from annotation.models.assignments import Assignment, AssignmentState
from annotation.models.batches import Batch, Enrolment, Item
from annotation.models.counted import LeftOut

# Pace is taken over a worker's latest submissions, which bounds the rows that a page reads.
PACE_WINDOW = 200


@dataclass(frozen=True)
class LeftOutWork:
    """Why some of a worker's paid submissions do not count. `is_all`: none of them does."""

    reasons: list[LeftOut]
    is_all: bool


@dataclass(frozen=True)
class Worker:
    id: int
    pseudonym: str
    name: str
    kind: str
    is_revoked: bool
    key_hash: str | None
    standing: str
    left_out: LeftOutWork | None
    submitted: int
    skips: int
    seconds_per_conversation: float | None
    seconds_per_turn: float | None
    joined_at: datetime
    last_active_at: datetime | None


@dataclass(frozen=True)
class Activity:
    """The part of a worker's figures that takes longer to read as they submit more."""

    last_at: datetime | None = None
    seconds_per_conversation: float | None = None
    seconds_per_turn: float | None = None


def enrolments_of(batch: Batch) -> QuerySet[Enrolment]:
    tokens = ApiToken.objects.filter(annotator=OuterRef("annotator"))
    return batch.enrolments.select_related("annotator").annotate(
        has_token=Exists(tokens), has_live_token=Exists(tokens.filter(revoked_at=None))
    )


def submissions_of(batch: Batch) -> QuerySet[Assignment]:
    return (
        Assignment.objects.filter(enrolment__batch=batch, state=AssignmentState.SUBMITTED)
        .select_related("enrolment__annotator", "item__conversation")
        .defer("draft", "locked_answers")
    )


def left_out_of(enrolments: QuerySet[Enrolment]) -> dict[int, LeftOutWork]:
    """By enrolment, for those that have any."""
    found = defaultdict(set)
    for pk, reason, items in enrolments.values_list(
        "pk", "participations__left_out", "participations__items_done"
    ):
        if reason or items:
            found[pk].add(reason)
    return {
        pk: LeftOutWork([each for each in LeftOut if each in reasons], is_all="" not in reasons)
        for pk, reasons in found.items()
        if any(reasons)
    }


def activity_of(enrolment_ids: Sequence[int]) -> dict[int, Activity]:
    assignments = Assignment.objects.filter(enrolment__in=enrolment_ids)
    latest = assignments.values_list("enrolment").annotate(last=Max(Coalesce("finished_at", "claimed_at")))
    timings = _timings(assignments)
    return {
        pk: Activity(
            last,
            _median([seconds for seconds, _turns in timings[pk]]),
            _median([seconds / turns for seconds, turns in timings[pk] if turns]),
        )
        for pk, last in latest
    }


def describe_workers(
    batch: Batch, enrolments: Sequence[Enrolment], stored: dict[int, Activity] | None = None
) -> list[Worker]:
    """Takes one page of `enrolments_of`."""
    ids = [enrolment.pk for enrolment in enrolments]
    assignments = Assignment.objects.filter(enrolment__in=ids)
    skipped = assignments.filter(state=AssignmentState.SKIPPED, declined_warning=False)
    skips = dict(skipped.values_list("enrolment").annotate(Count("pk")))
    activities = activity_of(ids) if stored is None else stored
    renewals = _renewals(batch, assignments)
    left_out = left_out_of(Enrolment.objects.filter(pk__in=ids))
    workers = []
    for enrolment in enrolments:
        annotator, activity = enrolment.annotator, activities.get(enrolment.pk, Activity())
        is_script = enrolment.has_token and not annotator.key_hash  # type: ignore[attr-defined]
        workers.append(
            Worker(
                id=enrolment.pk,
                pseudonym=annotator.pseudonym,
                name=annotator.name,
                kind="member" if annotator.user_id else "script" if is_script else "crowdworker",
                is_revoked=is_script and not enrolment.has_live_token,  # type: ignore[attr-defined]
                key_hash=annotator.key_hash,
                standing=enrolment.standing,
                left_out=left_out.get(enrolment.pk),
                submitted=enrolment.submitted,
                skips=skips.get(enrolment.pk, 0),
                seconds_per_conversation=activity.seconds_per_conversation,
                seconds_per_turn=activity.seconds_per_turn,
                joined_at=enrolment.created_at,
                last_active_at=max(
                    filter(None, [activity.last_at, renewals.get(enrolment.pk)]), default=None
                ),
            )
        )
    return workers


def _renewals(batch: Batch, assignments: QuerySet[Assignment]) -> dict[int, datetime]:
    """An autosave leaves no time of its own, but it renews the lease."""
    held = assignments.filter(state=AssignmentState.ACTIVE, item__slots__holder=F("enrolment"))
    ends = held.values_list("enrolment", "item__slots__expires_at", "claimed_at")
    lease, now = timedelta(minutes=batch.lease_minutes), timezone.now()
    # A hold that has had no autosave is shorter than the lease.
    return {pk: min(max(end - lease, claimed), now) for pk, end, claimed in ends if end}


def _timings(assignments: QuerySet[Assignment]) -> dict[int, list[tuple[float, int]]]:
    """By enrolment, the seconds and the turns of each recent submission."""
    recent = (
        assignments.filter(state=AssignmentState.SUBMITTED)
        .annotate(age=Window(RowNumber(), partition_by="enrolment", order_by=F("finished_at").desc()))
        .filter(age__lte=PACE_WINDOW)
    )
    rows = list(recent.values_list("enrolment", "item", "active_seconds", "claimed_at", "finished_at"))
    # Asked apart, since a join would be made for every submission before the window dropped most.
    items = Item.objects.filter(pk__in={row[1] for row in rows}, is_erased=False)
    turns = dict(items.values_list("pk", Coalesce("end", "conversation__turn_count") - F("start")))
    timings = defaultdict(list)
    for enrolment, item, active, claimed_at, finished_at in rows:
        # Only a browser measures active time. A script has the time from claim to submit.
        elapsed = (finished_at or claimed_at) - claimed_at
        timings[enrolment].append((active or elapsed.total_seconds(), turns.get(item, 0)))
    return timings


def _median(values: list[float]) -> float | None:
    return median(values) if values else None
