"""Pausing and excluding a worker, and taking either back. Nothing here deletes any work."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.labelling.assignments import leases
from annotation.labelling.assignments.statements import lock_worker
from annotation.labelling.batches.adaptive_raters import add_rater_if_unsure, free_slots, withdraw_extra_slots
from annotation.labelling.batches.lifecycle import lock_batch
from annotation.labelling.feed.events import announce_annotations
from annotation.models.answers import Annotation
from annotation.models.assignments import Assignment, AssignmentState
from annotation.models.batches import Enrolment, Item, Slot, Standing
from common.refusal import Refusal

MAX_REASON = 300


@transaction.atomic
def pause_worker(enrolment: Enrolment, *, reason: str = "", actor: User | None) -> None:
    """They get nothing new. Their answers still count."""
    _lock(enrolment)
    _refuse_if_excluded(enrolment)
    if enrolment.standing != Standing.PAUSED:
        set_standing(enrolment, Standing.PAUSED, "worker.paused", reason=reason, actor=actor)


@transaction.atomic
def resume_worker(enrolment: Enrolment, *, reason: str = "", actor: User | None) -> None:
    _lock(enrolment)
    _refuse_if_excluded(enrolment)
    if enrolment.standing != Standing.ACTIVE:
        set_standing(enrolment, Standing.ACTIVE, "worker.resumed", reason=reason, actor=actor)


@transaction.atomic
def exclude_worker(enrolment: Enrolment, *, reason: str = "", actor: User | None) -> None:
    """Their answers leave every figure, and their slots go to others."""
    _lock(enrolment)
    if enrolment.standing == Standing.EXCLUDED:
        return
    for held in enrolment.assignments.filter(state=AssignmentState.ACTIVE):
        leases.set_aside(held)
    _annotations(enrolment).update(is_excluded=True)
    announce_annotations("annotation.excluded", _annotations(enrolment).filter(left_out=""))
    reopened = reopen_slots(enrolment, enrolment.assignments.all())
    set_standing(
        enrolment, Standing.EXCLUDED, "worker.excluded", reason=reason, actor=actor, reopened=reopened
    )


def reopen_slots(enrolment: Enrolment, assignments: QuerySet[Assignment]) -> int:
    """Those that this work of theirs filled. Call with the worker locked."""
    done = assignments.values("item")
    filled = Slot.objects.filter(holder=enrolment, is_filled=True, item__in=done, item__is_erased=False)
    if enrolment.batch.max_raters:
        items = Item.objects.filter(pk__in=filled.values("item"))
        _lock_items(items)
        # Such a slot was asked for on the strength of answers that no longer count.
        withdraw_extra_slots(items)
    return filled.update(holder=None, is_filled=False, expires_at=None)


@transaction.atomic
def readmit_worker(enrolment: Enrolment, *, reason: str = "", actor: User | None) -> None:
    """Undoes an exclusion. Where someone else has taken their place, their answers become surplus."""
    _lock(enrolment)
    if enrolment.standing != Standing.EXCLUDED:
        return
    if enrolment.participations.exclude(withdrawn_at=None).exists():
        raise Refusal(_("This worker withdrew from the study, so their answers cannot be taken back in."))
    _annotations(enrolment).update(is_excluded=False)
    announce_annotations("annotation.readmitted", _annotations(enrolment).filter(left_out=""))
    counting = Q(participation=None) | Q(participation__left_out="")
    counts = take_back_slots(enrolment, enrolment.assignments.filter(counting))
    set_standing(enrolment, Standing.ACTIVE, "worker.readmitted", reason=reason, actor=actor, **counts)


def take_back_slots(enrolment: Enrolment, assignments: QuerySet[Assignment]) -> dict[str, int]:
    """Work whose slot has gone to someone else becomes surplus. Call with the worker locked."""
    still_held = Slot.objects.filter(holder=enrolment, is_filled=True).values("item")
    placed = assignments.exclude(item__in=still_held).filter(
        state=AssignmentState.SUBMITTED, is_surplus=False, item__is_erased=False, item__is_gold=False
    )
    if enrolment.batch.max_raters:
        _lock_items(Item.objects.filter(pk__in=placed.values("item")))
    rows = list(placed.values_list("pk", "item"))
    displaced = [pk for pk, item_id in rows if not _take_back_slot(enrolment, item_id)]
    Assignment.objects.filter(pk__in=displaced).update(is_surplus=True)
    Annotation.objects.filter(assignment__in=displaced).update(is_surplus=True)
    return {"restored": len(rows) - len(displaced), "surplus": len(displaced)}


def set_standing(
    enrolment: Enrolment,
    standing: Standing,
    action: str,
    *,
    reason: str,
    actor: User | None,
    **details: object,
) -> None:
    """Call with the worker locked."""
    reason = reason.strip()
    if len(reason) > MAX_REASON:
        raise Refusal(_("A reason may have at most %(most)d characters.") % {"most": MAX_REASON})
    enrolment.standing, enrolment.standing_reason = standing, reason
    changed = ["standing", "standing_reason"]
    if standing == Standing.ACTIVE:
        enrolment.resumed_at = timezone.now()
        changed.append("resumed_at")
    enrolment.save(update_fields=changed)
    batch = enrolment.batch
    audit.record(
        action,
        project=batch.project,
        actor=actor,
        target=enrolment.annotator.pseudonym,
        batch=batch.pk,
        reason=reason,
        **details,
    )


def _lock(enrolment: Enrolment) -> None:
    # The batch first, as in its deletion. It also keeps two exclusions from taking items in turn.
    lock_batch(enrolment.batch)
    lock_worker(enrolment)


def _lock_items(items: QuerySet[Item]) -> None:
    list(items.select_for_update(no_key=True).order_by("pk").values_list("pk"))


def _refuse_if_excluded(enrolment: Enrolment) -> None:
    if enrolment.standing == Standing.EXCLUDED:
        raise Refusal(_("This worker is excluded. Undo the exclusion first."))


def _annotations(enrolment: Enrolment) -> QuerySet[Annotation]:
    return Annotation.objects.filter(assignment__enrolment=enrolment)


def _take_back_slot(enrolment: Enrolment, item_id: int) -> bool:
    slot = free_slots(item_id).values_list("pk", flat=True).first()
    if slot is None:
        return False
    Slot.objects.filter(pk=slot).update(holder=enrolment, is_filled=True, expires_at=None)
    if enrolment.batch.max_raters:
        add_rater_if_unsure(enrolment.batch, item_id)
    return True
