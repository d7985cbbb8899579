"""Sending a worker's annotation back to be revised. It keeps its slot and still counts meanwhile."""

from dataclasses import dataclass
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.labelling.assignments.task import AnnotationTask
from annotation.models.assignments import Assignment, AssignmentState
from annotation.models.batches import BatchState, Enrolment
from annotation.models.quality import Dispute, ReturnedWork
from annotation.quality.adjudication.decisions import locked_case
from annotation.quality.adjudication.dispute import ValueRefused
from annotation.quality.adjudication.records import read_records, write_record
from annotation.schemes.catalogue import scheme_of
from common.refusal import Refusal
from datasets.models import withheld


@dataclass(frozen=True)
class Comment:
    assignment: UUID
    address: str
    turn: int | None
    question: str
    title: str
    text: str


def comments_for(enrolment: Enrolment) -> list[Comment]:
    returns = ReturnedWork.objects.filter(assignment__enrolment=enrolment)
    return _comments(enrolment, returns.exclude(withheld("assignment__item__conversation__")))


def comments_on(assignment: Assignment) -> list[Comment]:
    """Costs no query for work that is still to be submitted."""
    if assignment.state != AssignmentState.SUBMITTED:
        return []
    return _comments(assignment.enrolment, assignment.returns.all())


def close_returns(assignment: Assignment) -> None:
    assignment.returns.filter(closed_at=None).update(closed_at=timezone.now())


def _comments(enrolment: Enrolment, returns: QuerySet[ReturnedWork]) -> list[Comment]:
    if enrolment.batch.state == BatchState.CLOSED:
        return []
    rows = list(returns.filter(closed_at=None).select_related("assignment").order_by("pk"))
    questions = scheme_of(enrolment.batch.scheme).leaves
    records = read_records(rows, questions)
    return [
        Comment(
            row.assignment_id,
            row.assignment.get_absolute_url(),
            row.turn,
            row.question,
            questions[row.question].title,
            records[row.pk].note,
        )
        for row in rows
    ]


@transaction.atomic
def return_work(dispute: Dispute, *, reviewer: User, version: str, rater: str, comment: str) -> ReturnedWork:
    """A second comment on the same answer takes the place of one that is still open."""
    case = locked_case(dispute)
    dispute, batch = case.dispute, case.batch
    if not comment.strip():
        raise ValueRefused(_("Write a comment, so that the worker knows what to look at."))
    if batch.state == BatchState.CLOSED:
        raise Refusal(_("This batch has closed, so its workers can no longer change their answers."))
    case.insist_on(version)
    assignment = Assignment.objects.get(annotations=case.rater(rater).annotation)
    here = {"turn": dispute.turn, "question": dispute.question}
    if AnnotationTask.of(assignment).is_locked(here):
        raise Refusal(_("This batch reveals turn by turn, so the worker can no longer change that answer."))
    assignment.returns.filter(closed_at=None, **here).delete()
    returned = assignment.returns.create(
        reviewer=reviewer, **here, **write_record(dispute, case.question, note=comment)
    )
    # Not whose work: reviewers must not learn that.
    audit.record(
        "work.returned",
        project=batch.project,
        actor=reviewer,
        target=batch,
        conversation=dispute.conversation_id,
        **here,
    )
    return returned
