"""Handing out slots. docs/architecture.md explains the locks."""

from datetime import datetime, timedelta
from typing import Literal

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.labelling.assignments import enrolments, gold_schedule, statements
from annotation.labelling.assignments.statements import lock_worker as lock_worker
from annotation.labelling.batches.adaptive_raters import add_rater_if_unsure
from annotation.labelling.feed.events import announce_annotations
from annotation.models.answers import Annotation
from annotation.models.assignments import Assignment, AssignmentState
from annotation.models.batches import Batch, BatchState, Enrolment, Item, Slot, Standing
from datasets.models import withheld

# A browser's hold lasts this long until its page reports an answer or any other sign of life.
IDLE_MINUTES = 3
_WITHHELD = withheld("item__conversation__")
# Renewing a lease by less than this is not worth a write to the disk.
LEAST_RENEWAL = timedelta(seconds=10)


def has_reached_cap(enrolment: Enrolment) -> bool:
    return enrolment.batch.cap is not None and enrolment.submitted >= enrolment.batch.cap


@transaction.atomic
def claim(enrolment: Enrolment, *, by_script: bool = False) -> Assignment | None:
    """The item that the worker holds, or else the next one free."""
    lock_worker(enrolment)
    return held_or_next(enrolment, by_script=by_script)


def held_or_next(enrolment: Enrolment, *, by_script: bool = False) -> Assignment | None:
    """Call with the worker locked."""
    active = Assignment.objects.filter(enrolment=enrolment, state=AssignmentState.ACTIVE)
    held = active.select_related("item__conversation").first()
    if held is None:
        return take_next(enrolment, by_script=by_script)
    held.enrolment = enrolment
    if held.participation_id is None and enrolments.must_take_part(enrolment):
        # Taken before the batch had a study. It comes back, with its draft, once they reach the work.
        set_aside(held)
        return take_next(enrolment, by_script=by_script)
    # Work that has been started is never taken away. At worst it is stored as surplus.
    is_closed = enrolment.batch.state == BatchState.CLOSED
    may_go_on = not held.is_withheld and enrolment.standing != Standing.EXCLUDED
    if may_go_on and ((not is_closed and _keep_hold(held, by_script)) or held.draft):
        return held
    set_aside(held)
    return take_next(enrolment, by_script=by_script)


def _keep_hold(held: Assignment, by_script: bool) -> bool:
    end = _lease_end(held.enrolment, is_idle=not (by_script or held.writer or held.draft))
    if held.item.is_gold or statements.extend_own_slot(held, end, if_before=end):
        return True
    # Opening the page must not shorten a hold that the same member's script took.
    own = Slot.objects.filter(item=held.item_id, holder=held.enrolment_id, is_filled=False)
    return own.filter(expires_at__gte=end).exists() or occupy_slot(held, expires_at=end)


def set_aside(assignment: Assignment) -> None:
    """Call with the worker locked. The draft stays, and the item may be offered to them again."""
    release_slot(assignment)
    active = Assignment.objects.filter(pk=assignment.pk, state=AssignmentState.ACTIVE)
    active.update(state=AssignmentState.LAPSED)


def take_next(enrolment: Enrolment, *, by_script: bool = False) -> Assignment | None:
    """Call with the worker locked and holding nothing."""
    if enrolment.batch.state != BatchState.OPEN or has_reached_cap(enrolment):
        return None
    participation = None
    if enrolments.must_take_part(enrolment) and not (
        participation := enrolments.working_participation(enrolment)
    ):
        return None
    end = _lease_end(enrolment, is_idle=not by_script)
    item = _next_item(enrolment, end) if enrolment.standing == Standing.ACTIVE else None
    if item is None:
        return None
    asks_person = not enrolment.submitted
    new = Assignment(enrolment=enrolment, item=item, participation=participation, asks_person=asks_person)
    if statements.insert_assignment(new):
        return new
    assignment = Assignment.objects.get(enrolment=enrolment, item=item)
    if assignment.participation_id and participation and assignment.participation_id != participation.pk:
        _start_afresh(assignment)
    assignment.enrolment, assignment.item, assignment.state = enrolment, item, AssignmentState.ACTIVE
    assignment.participation, assignment.asks_person = participation, asks_person
    # A lapsed row's other columns are left alone: an old tab may be saving a draft to it.
    assignment.save(update_fields=["state", "asks_person", "participation"])
    if assignment.writer:
        renew_lease(assignment)
    return assignment


def _start_afresh(assignment: Assignment) -> None:
    """Its draft and its time belong to a submission that is over, and perhaps to someone else."""
    blank = {"draft": [], "locked_answers": [], "locked_turns": 0, "turn_seconds": {}, "active_seconds": 0}
    row = Assignment.objects.filter(pk=assignment.pk)
    row.update(**blank, asides=[], claimed_at=timezone.now(), revision=F("revision") + 1, writer="")
    assignment.refresh_from_db()


def _next_item(enrolment: Enrolment, end: datetime) -> Item | None:
    if gold_schedule.is_due(enrolment):
        released = _released(enrolment)
        item = gold_schedule.next_gold_item(enrolment, ordinary_work=released.filter(_is_free()))
        # A gold's conversation that still wants raters goes out as the ordinary item, and is marked too.
        twins = released.filter(item__in=gold_schedule.twins_in_use(enrolment))
        if item := item or _take_slot(enrolment, _lock_first(twins), end):
            return item
    if _member_behind(enrolment):
        slot = _lock_first(_released(enrolment))
    else:
        slot = statements.lock_next_slot(enrolment, timezone.now())
    item = _take_slot(enrolment, slot, end)
    if item is None:
        _fill_from_gold(enrolment)
    return item


def _released(enrolment: Enrolment) -> QuerySet[Slot]:
    return _open_to(enrolment).exclude(_WITHHELD)


def _lock_first(slots: QuerySet[Slot]) -> tuple[int, Item] | None:
    slot = _claimable(slots).select_related("item__conversation").order_by("position").first()
    return (slot.pk, slot.item) if slot else None


def _take_slot(enrolment: Enrolment, slot: tuple[int, Item] | None, end: datetime) -> Item | None:
    if slot is None:
        return None
    pk, item = slot
    statements.hold_slot(pk, enrolment.pk, end)
    return item


def _fill_from_gold(enrolment: Enrolment) -> None:
    """A slot can reopen on turns that the worker has had as gold, and there may be nobody else to fill it.

    They are not asked twice: the answers that they gave become the rating.
    """
    for slot in {each.item_id: each for each in _claimable(_reopened(enrolment)).order_by("item")}.values():
        twin = slot.item
        assignment = enrolment.assignments.get(
            item__conversation=twin.conversation_id, item__start=twin.start
        )
        Slot.objects.filter(pk=slot.pk).update(holder=enrolment, expires_at=None, is_filled=True)
        Assignment.objects.filter(pk=assignment.pk).update(item=twin)
        Annotation.objects.filter(assignment=assignment).update(is_gold=False)
        announce_annotations("annotation.changed", Annotation.objects.filter(assignment=assignment))
        if enrolment.batch.max_raters:
            add_rater_if_unsure(enrolment.batch, twin.pk)


def _reopened(enrolment: Enrolment) -> QuerySet[Slot]:
    done = gold_schedule.twins_done_as_gold(enrolment, AssignmentState.SUBMITTED)
    slots = Slot.objects.filter(_is_free(), item__in=done, is_filled=False)
    left_out = enrolment.assignments.filter(participation__left_out__gt="").values("item__conversation")
    slots = slots.exclude(item__in=enrolment.assignments.values("item"))
    return _less_other_identities(enrolment, slots.exclude(item__conversation__in=left_out))


Prospect = Literal[
    "holding", "paused", "excluded", "capped", "shut", "free", "reviewing", "waiting", "finished"
]


def prospect(enrolment: Enrolment) -> Prospect:
    """What a claim would find, without making one. "waiting": all that is left is held by others."""
    if enrolment.standing == Standing.EXCLUDED:
        return "excluded"
    held = enrolment.assignments.filter(state=AssignmentState.ACTIVE).exclude(_WITHHELD).first()
    if held and (held.draft or enrolment.batch.state != BatchState.CLOSED):
        return "holding"
    if enrolment.standing == Standing.PAUSED:
        return "paused"
    if has_reached_cap(enrolment):
        return "capped"
    if enrolment.batch.state != BatchState.OPEN:
        return "shut"
    if _open_to(enrolment).filter(_is_free()).exclude(_WITHHELD).exists() or _reopened(enrolment).exists():
        return "free"
    left = _open_to(enrolment).exclude(item__conversation__is_left_out=True)
    if left.filter(_WITHHELD).exists():
        return "reviewing"
    return "waiting" if left.exists() else "finished"


def why_stopped(enrolment: Enrolment) -> str:
    """For a paused or excluded worker. The reason is left out: it would tell them which items are gold."""
    if enrolment.standing == Standing.PAUSED:
        return _(
            "Your work on this batch is paused while the study's team looks at it. "
            "Everything you have submitted is kept. Please check again later."
        )
    return _(
        "The study's team has ended your part in this batch. Everything you have submitted is kept. "
        "Thank you for your time. If this seems wrong, please ask them."
    )


def renew_lease(assignment: Assignment) -> None:
    end = _lease_end(assignment.enrolment)
    was_extended = statements.extend_own_slot(assignment, end, if_before=end - LEAST_RENEWAL)
    if not (was_extended or assignment.writer or assignment.locked_turns or assignment.item.is_gold):
        _hold_again(assignment, end)


@transaction.atomic
def _hold_again(assignment: Assignment, end: datetime) -> None:
    """A first sign of life after the short hold went to someone else. The item may have another slot."""
    lock_worker(assignment.enrolment)
    is_active = Assignment.objects.filter(pk=assignment.pk, state=AssignmentState.ACTIVE).exists()
    may_hold = assignment.enrolment.standing != Standing.EXCLUDED and not assignment.is_withheld
    if is_active and may_hold and assignment.enrolment.batch.state != BatchState.CLOSED:
        occupy_slot(assignment, expires_at=end)


def occupy_slot(assignment: Assignment, *, expires_at: datetime | None, is_filled: bool = False) -> bool:
    """Changes the worker's slot on the item or, if that went to someone else, takes a free one."""
    if statements.change_own_slot(assignment, expires_at=expires_at, is_filled=is_filled):
        return True
    free = (
        _claimable(Slot.objects.filter(item=assignment.item_id, is_filled=False))
        .values_list("pk", flat=True)
        .first()
    )
    return free is not None and bool(
        Slot.objects.filter(pk=free).update(
            holder=assignment.enrolment, expires_at=expires_at, is_filled=is_filled
        )
    )


def release_slot(assignment: Assignment) -> None:
    own = Slot.objects.filter(item=assignment.item_id, holder=assignment.enrolment_id, is_filled=False)
    own.update(holder=None, expires_at=None)


def _open_to(enrolment: Enrolment) -> QuerySet[Slot]:
    return _less_other_identities(enrolment, _unseen(enrolment))


def _member_behind(enrolment: Enrolment) -> int | None:
    return enrolment.annotator.user_id or enrolment.annotator.used_by_id


def _less_other_identities(enrolment: Enrolment, slots: QuerySet[Slot]) -> QuerySet[Slot]:
    """A member who has also worked under a worker's key must not be two raters of one conversation."""
    if (member := _member_behind(enrolment)) is None:
        return slots
    batch = enrolment.batch
    others = Enrolment.objects.filter(
        Q(annotator__user=member) | Q(annotator__used_by=member),
        batch__dataset=batch.dataset_id,
        batch__scheme__key=batch.scheme.key,
    ).exclude(annotator=enrolment.annotator_id)
    # One that has lapsed can still be submitted by an old tab.
    theirs = Assignment.objects.filter(enrolment__in=others).exclude(state=AssignmentState.SKIPPED)
    return slots.exclude(item__conversation__in=theirs.values("item__conversation"))


def _unseen(enrolment: Enrolment) -> QuerySet[Slot]:
    """`statements.lock_next_slot` says the same in SQL."""
    seen = Assignment.objects.filter(enrolment=enrolment.pk, item=OuterRef("item")).exclude(
        state=AssignmentState.LAPSED
    )
    as_gold = gold_schedule.twins_done_as_gold(enrolment, AssignmentState.SUBMITTED, AssignmentState.SKIPPED)
    slots = Slot.objects.filter(~Exists(seen), batch=enrolment.batch_id, is_filled=False)
    return slots.exclude(item__in=as_gold)


def free_slots(batch: Batch) -> QuerySet[Slot]:
    return Slot.objects.filter(_is_free(), batch=batch, is_filled=False).exclude(_WITHHELD)


def _is_free() -> Q:
    # A lease ends by the clock alone, so no slot can stay stuck for want of a clean-up.
    return Q(holder=None) | Q(expires_at__lte=timezone.now())


def _claimable(slots: QuerySet[Slot]) -> QuerySet[Slot]:
    return slots.filter(_is_free()).select_for_update(skip_locked=True, of=("self",))


def _lease_end(enrolment: Enrolment, *, is_idle: bool = False) -> datetime:
    minutes = enrolment.batch.lease_minutes
    return timezone.now() + timedelta(minutes=min(minutes, IDLE_MINUTES) if is_idle else minutes)
