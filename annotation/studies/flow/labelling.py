"""Labelling as a study's work."""

from enum import StrEnum
from typing import Any

from django.db.models import Exists, OuterRef, Q, Sum
from django.utils import timezone

from annotation.exports.withdrawal import files_holding, withdraw_files
from annotation.labelling.assignments import enrolments, leases
from annotation.models.answers import Annotation
from annotation.models.assignments import Assignment, AssignmentState
from annotation.models.batches import BatchState, Enrolment, Slot
from annotation.models.counted import LeftOut
from annotation.models.studies import Participation, Study
from annotation.privacy.erasure.workers import erase_survey_texts_and_messages, erase_worker
from annotation.quality.adjudication.returned_work import comments_for
from annotation.quality.workers.status import exclude_worker
from annotation.studies.flow.recount import why_withdrawn
from datasets.models import withheld


class Supply(StrEnum):
    READY = "ready"
    # None now, but some may come: a pause, a privacy review, or others holding what is left.
    LATER = "later"
    NONE = "none"


def supply_for(enrolment: Enrolment) -> Supply:
    prospect = leases.prospect(enrolment)
    if prospect in ("holding", "free"):
        return Supply.READY
    if prospect in ("excluded", "capped", "finished") or enrolment.batch.state == BatchState.CLOSED:
        return Supply.NONE
    return Supply.LATER


def why_waiting(enrolment: Enrolment) -> str:
    """For `Supply.LATER`, where there is more to say than that nothing is free."""
    is_paused = leases.prospect(enrolment) == "paused"
    return leases.why_stopped(enrolment) if is_paused else enrolments.why_shut(enrolment.batch)


def has_room(study: Study, *, ahead: int) -> bool:
    """Whether a newcomer would find something after `ahead` others have each taken a piece."""
    return study.batch.state == BatchState.OPEN and leases.free_slots(study.batch)[ahead:].exists()


def is_holding() -> Q:
    """Participations with a piece of work in hand."""
    held = Slot.objects.filter(
        batch=OuterRef("study"), holder=OuterRef("enrolment"), is_filled=False, expires_at__gt=timezone.now()
    )
    return Q(Exists(held))


def with_assignment(*, is_touched: bool) -> Q:
    own = Assignment.objects.filter(participation=OuterRef("pk"))
    return Q(
        Exists(own.exclude(writer="") if is_touched else own.filter(writer="", state=AssignmentState.ACTIVE))
    )


def start(participation: Participation) -> str | None:
    """Starts or resumes a piece of work, and gives its address."""
    assignment = leases.claim(participation.enrolment)
    return assignment.get_absolute_url() if assignment else None


def seconds_spent(participation: Participation) -> float:
    own = Assignment.objects.filter(participation=participation)
    return own.aggregate(seconds=Sum("active_seconds"))["seconds"] or 0


def overview(participation: Participation) -> dict[str, Any]:
    """For `work/_so_far.html`: what the worker may look at again."""
    enrolment = participation.enrolment
    if (
        enrolment.batch.state == BatchState.CLOSED
        or participation.withdrawn_at
        or not participation.items_done
    ):
        return {}
    submitted = participation.assignments.filter(state=AssignmentState.SUBMITTED, item__is_erased=False)
    shown = submitted.exclude(withheld("item__conversation__")).select_related("item__conversation")
    own = set(shown.filter(returns__isnull=False).values_list("pk", flat=True))
    returned = [each for each in comments_for(enrolment) if each.assignment in own] if own else []
    return {"recent": shown.order_by("-finished_at")[:10], "returned": returned}


def free_holds(participation: Participation) -> None:
    """Call with the worker locked."""
    for held in participation.assignments.filter(state=AssignmentState.ACTIVE):
        leases.set_aside(held)


def mark_handed_back(participation: Participation) -> None:
    Annotation.objects.filter(assignment__participation=participation).update(is_handed_back=True)


def take_out(participation: Participation, *, reason: str) -> None:
    """After a withdrawal has been recounted: excludes them, and erases what they wrote."""
    enrolment = participation.enrolment
    # Whoever holds an unproven submission may not be the person who did the earlier ones.
    owner = {"enrolment": enrolment} if participation.is_proven else {"participation": participation}
    theirs = Assignment.objects.filter(**owner)
    erase_worker(enrolment.annotator, actor=None, among=theirs)
    visits = enrolment.participations.all()
    erase_survey_texts_and_messages(visits if participation.is_proven else visits.filter(pk=participation.pk))
    # What they labelled before the batch had a study belongs to no submission.
    earlier = Annotation.objects.filter(assignment__in=theirs, assignment__participation=None)
    withdraw_files(files_holding(enrolment.batch, labels=earlier), reason=why_withdrawn(), actor=None)
    if participation.is_proven:
        exclude_worker(enrolment, reason=reason, actor=None)
    Annotation.objects.filter(assignment__in=theirs).update(is_excluded=True, left_out=LeftOut.WITHDREW)
