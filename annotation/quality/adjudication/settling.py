"""A reviewer's decision on a dispute."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from accounts.refusal import Refusal
from annotation.quality.adjudication.case import Case, ValueRefused
from annotation.quality.adjudication.models import Decision, DecisionMethod, Dispute, DisputeState
from annotation.quality.adjudication.records import digest, texts_of, write_record
from annotation.quality.adjudication.refreshing import compare_items, lock_queue
from datasets.models import Conversation


def locked_case(dispute: Dispute) -> Case:
    """Read afresh, with no refresh, decision, claim or change of masks able to come between."""
    batch = dispute.batch
    lock_queue(batch)
    released = Conversation.objects.released().filter(pk=dispute.conversation_id)
    if not released.select_for_update(no_key=True).values_list("pk"):
        raise Refusal(_("This conversation has been erased, or waits for a privacy review."))
    row = batch.disputes.select_for_update().filter(pk=dispute.pk).first()
    if row is None:
        raise Refusal(_("The ratings have changed, and this is no longer in dispute."))
    return Case(row)


@transaction.atomic
def settle(
    dispute: Dispute,
    *,
    reviewer: User,
    version: str,
    rater: str = "",
    value: Any = None,
    ambiguous: bool = False,
    note: str = "",
) -> Decision:
    """With a rater's letter, as ambiguous, or else with `value`. The same request again changes nothing."""
    case = locked_case(dispute)
    dispute, batch, earlier = case.dispute, case.batch, case.decision
    request = digest(batch, reviewer.pk, version, rater, value, ambiguous, note)
    if earlier and earlier.request_digest == request:
        return earlier
    if dispute.is_held_against(reviewer):
        raise Refusal(_("Another reviewer is working on this dispute."))
    if dispute.state not in (DisputeState.OPEN, DisputeState.SETTLED):
        raise Refusal(
            _("This question depends on an earlier one, which must first be settled so as to ask it.")
        )
    case.insist_on(version)
    source = None
    if ambiguous:
        value = None
    elif rater:
        chosen = case.rater(rater)
        if chosen.is_held_back:
            raise Refusal(_("That answer is waiting to be masked. Skip this dispute for now."))
        if chosen.value is None:
            raise ValueRefused(_("That rater gave no answer to this question."))
        value = chosen.value
        source = chosen.annotation if texts_of(case.question, value) else None
    else:
        value = case.checked(value)
    dispute.decisions.update(is_current=False)
    decision = Decision.objects.create(
        dispute=dispute,
        reviewer=reviewer,
        method=DecisionMethod.AMBIGUOUS if ambiguous else DecisionMethod.ADJUDICATED,
        basis=case.basis,
        request_digest=request,
        words_from=source,
        **write_record(dispute, case.question, note=note, value=value),
    )
    Dispute.objects.filter(pk=dispute.pk).update(holder=None, expires_at=None)
    compare_items(batch, [dispute.item_id])
    audit.record(
        "dispute.decision_changed" if earlier else "dispute.settled",
        project=batch.project,
        actor=reviewer,
        target=batch,
        conversation=dispute.conversation_id,
        turn=dispute.turn,
        question=dispute.question,
        method=decision.method,
    )
    return decision
