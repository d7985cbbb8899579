"""Each worker's count and pace, in a number of queries that does not grow with the workers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet, Window
from django.db.models.functions import Coalesce, RowNumber
from django.utils import timezone

from accounts.models import ApiToken
from annotation.batches.models import Batch, Enrolment, Item
from annotation.workbench.models import Assignment, AssignmentState

# Pace is taken over a worker's latest submissions, which bounds the rows that a page reads.
PACE_WINDOW = 200


@dataclass(frozen=True)
class Worker:
    id: int
    pseudonym: str
    name: str
    kind: str
    is_revoked: bool
    standing: str
    submitted: int
    skips: int
    seconds_per_conversation: float | None
    seconds_per_turn: float | None
    joined_at: datetime
    last_active_at: datetime | None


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


def describe_workers(batch: Batch, enrolments: Sequence[Enrolment]) -> list[Worker]:
    """Takes one page of `enrolments_of`."""
    assignments = Assignment.objects.filter(enrolment__in=[enrolment.pk for enrolment in enrolments])
    totals = assignments.values_list("enrolment").annotate(
        skips=Count("pk", filter=Q(state=AssignmentState.SKIPPED, declined_warning=False)),
        last=Max(Coalesce("finished_at", "claimed_at")),
    )
    activity = {pk: (skips, last) for pk, skips, last in totals}
    timings = _timings(assignments)
    renewals = _renewals(batch, assignments)
    workers = []
    for enrolment in enrolments:
        annotator, timed = enrolment.annotator, timings[enrolment.pk]
        skips, last = activity.get(enrolment.pk, (0, None))
        is_script = enrolment.has_token and not annotator.key_hash  # type: ignore[attr-defined]
        workers.append(
            Worker(
                id=enrolment.pk,
                pseudonym=annotator.pseudonym,
                name=annotator.name,
                kind="member" if annotator.user_id else "script" if is_script else "crowdworker",
                is_revoked=is_script and not enrolment.has_live_token,  # type: ignore[attr-defined]
                standing=enrolment.standing,
                submitted=enrolment.submitted,
                skips=skips,
                seconds_per_conversation=_median([seconds for seconds, _turns in timed]),
                seconds_per_turn=_median([seconds / turns for seconds, turns in timed if turns]),
                joined_at=enrolment.created_at,
                last_active_at=max(filter(None, [last, renewals.get(enrolment.pk)]), default=None),
            )
        )
    return workers


def _renewals(batch: Batch, assignments: QuerySet[Assignment]) -> dict[int, datetime]:
    """An autosave leaves no time of its own, but it renews the lease."""
    held = assignments.filter(state=AssignmentState.ACTIVE, item__slots__holder=F("enrolment"))
    ends = held.values_list("enrolment", "item__slots__expires_at")
    lease, now = timedelta(minutes=batch.lease_minutes), timezone.now()
    return {pk: min(end - lease, now) for pk, end in ends if end}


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
