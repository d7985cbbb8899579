"""Handing out slots. docs/architecture.md explains the locks."""

from datetime import datetime, timedelta
from typing import Any, Literal

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.batches.models import BatchState, Enrolment, Slot
from annotation.workbench.models import Assignment, AssignmentState
from datasets.models import WITHHELD

_WITHHELD = Q(item__conversation__review__in=WITHHELD)


def lock_worker(enrolment: Enrolment) -> None:
    """Makes one worker's tabs and retries wait for each other, and refreshes their count."""
    locked = Enrolment.objects.select_for_update(no_key=True).filter(pk=enrolment.pk)
    enrolment.submitted = locked.values_list("submitted", flat=True)[0]


def has_reached_cap(enrolment: Enrolment) -> bool:
    return enrolment.batch.cap is not None and enrolment.submitted >= enrolment.batch.cap


@transaction.atomic
def claim(enrolment: Enrolment) -> Assignment | None:
    """The item that the worker holds, or else the next one free."""
    lock_worker(enrolment)
    return held_or_next(enrolment)


def held_or_next(enrolment: Enrolment) -> Assignment | None:
    """Call with the worker locked."""
    held = (
        enrolment.assignments.select_related("item__conversation")
        .filter(state=AssignmentState.ACTIVE)
        .first()
    )
    if held is None:
        return take_next(enrolment)
    # Work that has been started is never taken away. At worst it is stored as surplus.
    is_closed = enrolment.batch.state == BatchState.CLOSED
    if not held.is_withheld and (
        (not is_closed and occupy_slot(held, expires_at=_lease_end(enrolment))) or held.draft
    ):
        return held
    set_aside(held)
    return take_next(enrolment)


def set_aside(assignment: Assignment) -> None:
    """Call with the worker locked. The draft stays, and the item may be offered to them again."""
    release_slot(assignment)
    active = Assignment.objects.filter(pk=assignment.pk, state=AssignmentState.ACTIVE)
    active.update(state=AssignmentState.LAPSED)


def take_next(enrolment: Enrolment) -> Assignment | None:
    """Call with the worker locked and holding nothing."""
    if enrolment.batch.state != BatchState.OPEN or has_reached_cap(enrolment):
        return None
    released = _open_to(enrolment).exclude(_WITHHELD)
    slot = _claimable(released).select_related("item__conversation").order_by("position").first()
    if slot is None:
        return None
    Slot.objects.filter(pk=slot.pk).update(holder=enrolment, expires_at=_lease_end(enrolment))
    assignment = enrolment.assignments.filter(item=slot.item).first() or Assignment(enrolment=enrolment)
    assignment.item, assignment.state = slot.item, AssignmentState.ACTIVE
    assignment.asks_person = not enrolment.submitted
    # A lapsed row's other columns are left alone: an old tab may be saving a draft to it.
    assignment.save(update_fields=None if assignment._state.adding else ["state", "asks_person"])
    return assignment


Prospect = Literal["holding", "capped", "shut", "free", "reviewing", "waiting", "finished"]


def prospect(enrolment: Enrolment) -> Prospect:
    """What a claim would find, without making one. "waiting": all that is left is held by others."""
    held = enrolment.assignments.filter(state=AssignmentState.ACTIVE).exclude(_WITHHELD).first()
    if held and (held.draft or enrolment.batch.state != BatchState.CLOSED):
        return "holding"
    if has_reached_cap(enrolment):
        return "capped"
    if enrolment.batch.state != BatchState.OPEN:
        return "shut"
    if _open_to(enrolment).filter(_is_free()).exclude(_WITHHELD).exists():
        return "free"
    if _open_to(enrolment).filter(_WITHHELD).exists():
        return "reviewing"
    return "waiting" if _open_to(enrolment).exists() else "finished"


def renew_lease(assignment: Assignment) -> None:
    _own_slot(assignment).update(expires_at=_lease_end(assignment.enrolment))


def occupy_slot(assignment: Assignment, **changes: Any) -> bool:
    """Changes the worker's slot on the item or, if that went to someone else, takes a free one."""
    if _own_slot(assignment).update(**changes):
        return True
    free = (
        _claimable(Slot.objects.filter(item=assignment.item_id, is_filled=False))
        .values_list("pk", flat=True)
        .first()
    )
    return free is not None and bool(
        Slot.objects.filter(pk=free).update(holder=assignment.enrolment, **changes)
    )


def release_slot(assignment: Assignment) -> None:
    _own_slot(assignment).update(holder=None, expires_at=None)


def _own_slot(assignment: Assignment) -> QuerySet[Slot]:
    return Slot.objects.filter(item=assignment.item_id, holder=assignment.enrolment_id, is_filled=False)


def _open_to(enrolment: Enrolment) -> QuerySet[Slot]:
    seen = Assignment.objects.filter(enrolment=enrolment, item=OuterRef("item")).exclude(
        state=AssignmentState.LAPSED
    )
    return Slot.objects.filter(~Exists(seen), batch=enrolment.batch_id, is_filled=False)


def _is_free() -> Q:
    # A lease ends by the clock alone, so no slot can stay stuck for want of a sweeper.
    return Q(holder=None) | Q(expires_at__lte=timezone.now())


def _claimable(slots: QuerySet[Slot]) -> QuerySet[Slot]:
    return slots.filter(_is_free()).select_for_update(skip_locked=True, of=("self",))


def _lease_end(enrolment: Enrolment) -> datetime:
    return timezone.now() + timedelta(minutes=enrolment.batch.lease_minutes)
