"""A reviewer's decision on a dispute."""

from collections import Counter
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.models.answers import Annotation
from annotation.models.quality import Decision, DecisionMethod, Dispute, DisputeState
from annotation.quality.adjudication.counts import adjust_counts
from annotation.quality.adjudication.dispute import DisputeCase, ValueRefused
from annotation.quality.adjudication.linked_questions import Values, linked_case
from annotation.quality.adjudication.queue import compare_items, lock_queue
from annotation.quality.adjudication.records import digest, texts_of, write_record
from common.refusal import Refusal
from datasets.models import Conversation


def locked_case(dispute: Dispute) -> DisputeCase:
    """Read afresh, with no refresh, decision, claim or change of masks able to come between."""
    batch = dispute.batch
    lock_queue(batch)
    released = Conversation.objects.released().filter(pk=dispute.conversation_id)
    if not released.select_for_update(no_key=True).values_list("pk"):
        raise Refusal(_("This conversation has been erased, or waits for a privacy review."))
    row = batch.disputes.select_for_update().filter(pk=dispute.pk).first()
    if row is None:
        raise Refusal(_("The ratings have changed, and this is no longer in dispute."))
    return DisputeCase(row)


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
    _insist_on_free(dispute, reviewer)
    case.insist_on(version)
    source = None
    if ambiguous:
        value = None
    elif rater:
        chosen = case.rater(rater)
        if chosen.is_held_back:
            raise Refusal(_("That answer is waiting to be masked. Skip this dispute for now."))
        if chosen.value is None:
            raise ValueRefused(_("That worker gave no answer to this question."))
        value = chosen.value
        source = chosen.annotation if texts_of(case.question, value) else None
    else:
        value = case.checked(value)
    if linked := linked_case(case):
        linked.refuse_all_zero(dispute.question, value)
    decision = _decide(case, reviewer, request, value, ambiguous=ambiguous, note=note, source=source)
    compare_items(batch, [dispute.item_id])
    return decision


@transaction.atomic
def settle_linked(
    dispute: Dispute,
    *,
    reviewer: User,
    version: str,
    rater: str = "",
    value: Any = None,
    ambiguous: bool = False,
    note: str = "",
) -> Decision:
    """As `settle`, for all the linked questions at once: `value` is by question key.

    Gives the decision on this dispute or, if that is no longer asked, on the question that ruled it out.
    """
    case = locked_case(dispute)
    dispute, batch, linked = case.dispute, case.batch, linked_case(case)
    if linked is None:
        raise ValueRefused(_("This question is not linked to scores, so it is settled by itself."))
    request = digest(batch, reviewer.pk, version, rater, value, ambiguous, note)
    if made := {each.dispute.question: each for each in linked.decisions if each.request_digest == request}:
        return made.get(dispute.question) or next(iter(made.values()))
    _insist_on_free(dispute, reviewer)
    case.insist_on(version, linked.version)
    values: Values
    if ambiguous:
        values = dict.fromkeys(linked.to_mark_ambiguous())
    elif rater:
        if not (given := linked.answers[case.rater(rater).letter]):
            raise ValueRefused(_("That worker gave no answer to this question."))
        values = linked.to_decide(given)
    elif isinstance(value, dict):
        values = linked.to_decide(linked.checked(value))
    else:
        raise ValueRefused(_("Give an object with an answer for each linked question."))
    if not values:
        raise Refusal(_("The ratings have changed, and this is no longer in dispute."))
    for key, each in values.items():
        # A decision may overrule raters who agreed. Comparing the item fills the row in.
        row = linked.disputes.get(key) or _add_dispute(dispute, key)
        made[key] = _decide(DisputeCase(row), reviewer, request, each, ambiguous=ambiguous, note=note)
    Dispute.objects.filter(pk=dispute.pk).update(holder=None, expires_at=None)
    compare_items(batch, [dispute.item_id])
    return made.get(dispute.question) or next(iter(made.values()))


def _add_dispute(beside: Dispute, question: str) -> Dispute:
    adjust_counts(beside.batch, Counter([(question, DisputeState.OPEN)]))
    return beside.batch.disputes.create(
        item_id=beside.item_id,
        conversation_id=beside.conversation_id,
        turn=beside.turn,
        question=question,
        state=DisputeState.OPEN,
        disagreement=0,
    )


def _insist_on_free(dispute: Dispute, reviewer: User) -> None:
    if dispute.is_held_against(reviewer):
        raise Refusal(_("Another reviewer is working on this dispute."))
    if dispute.state not in (DisputeState.OPEN, DisputeState.SETTLED):
        raise Refusal(
            _("This question depends on an earlier one, which must first be settled so as to ask it.")
        )


def _decide(
    case: DisputeCase,
    reviewer: User,
    request: str,
    value: Any,
    *,
    ambiguous: bool,
    note: str,
    source: Annotation | None = None,
) -> Decision:
    dispute, batch = case.dispute, case.batch
    earlier = dispute.decisions.update(is_current=False)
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
