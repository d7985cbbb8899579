"""Hands each dispute to one reviewer at a time. A lease ends by the clock, as a worker's does."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from accounts.models import Membership, User
from annotation.models.batches import Batch
from annotation.models.quality import Dispute, DisputeState
from annotation.quality.adjudication.linked_questions import leaf_keys, linked_questions
from annotation.quality.adjudication.queue import refresh_queue
from annotation.schemes.catalogue import scheme_of
from datasets.models import withheld

LEASE = timedelta(minutes=15)


def disputes_in(batch: Batch, question: str = "") -> QuerySet[Dispute]:
    """Most disputed first, without the conversations that wait for a privacy review."""
    disputes = batch.disputes.filter(conversation__is_ready=True).exclude(withheld("conversation__"))
    return (disputes.filter(question=question) if question else disputes).order_by("-disagreement", "pk")


def claim_dispute(batch: Batch, *, reviewer: User, question: str = "") -> Dispute | None:
    """The dispute that the reviewer holds, or else the most disputed one that is free."""
    refresh_queue(batch)
    with transaction.atomic():
        # One reviewer's tabs wait for each other, so that they hold one dispute between them.
        Membership.objects.select_for_update(no_key=True).filter(
            project=batch.project_id, user=reviewer
        ).first()
        now = timezone.now()
        wanted = disputes_in(batch, question).filter(state=DisputeState.OPEN)
        free = wanted.filter(Q(holder=None) | Q(expires_at__lte=now)).exclude(skipped_by=reviewer)
        for keys in map(leaf_keys, linked_questions(scheme_of(batch.scheme))):
            # Whoever holds one of them is about to settle them all.
            held = Dispute.objects.filter(item=OuterRef("item"), question__in=keys, expires_at__gt=now)
            beside = held.filter(Q(turn=OuterRef("turn")) | Q(turn=None))
            free = free.exclude(Exists(beside.exclude(holder=reviewer)), question__in=keys)
        dispute = (
            wanted.filter(holder=reviewer).select_for_update(of=("self",)).first()
            or free.select_for_update(skip_locked=True, of=("self",)).first()
        )
        batch.disputes.filter(holder=reviewer).update(holder=None, expires_at=None)
        if dispute:
            dispute.holder, dispute.expires_at = reviewer, now + LEASE
            dispute.save(update_fields=["holder", "expires_at"])
        return dispute


@transaction.atomic
def release_dispute(dispute: Dispute, *, reviewer: User, skip: bool = False) -> None:
    """A skipped dispute stays open for others, and is not offered to this reviewer again."""
    row = Dispute.objects.filter(pk=dispute.pk)
    row.filter(holder=reviewer).update(holder=None, expires_at=None)
    if skip and row.select_for_update().first():
        dispute.skipped_by.add(reviewer)


def forget_skips(batch: Batch, *, reviewer: User) -> None:
    Dispute.skipped_by.through.objects.filter(dispute__batch=batch, user=reviewer).delete()
