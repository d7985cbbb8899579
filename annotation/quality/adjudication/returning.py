"""Sending one rater's work back. Their submission, slot and count all stand meanwhile."""

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from accounts.refusal import Refusal
from annotation.batches.models import BatchState
from annotation.quality.adjudication.case import ValueRefused
from annotation.quality.adjudication.models import Dispute, ReturnedWork
from annotation.quality.adjudication.records import write_record
from annotation.quality.adjudication.settling import locked_case
from annotation.workbench.models import Assignment
from annotation.workbench.sheet import Sheet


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
    if Sheet.of(assignment).is_locked(here):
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
