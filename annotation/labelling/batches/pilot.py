"""A pilot: only a batch's first conversations have slots, so they get all their raters early.

Its end moves in short steps, each of which leaves a whole pilot, so there is nothing to repair after a crash.
"""

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.labelling.batches.lifecycle import lock_batch
from annotation.labelling.batches.slots import (
    drop_slots,
    fill_slots,
    positions_of,
    refresh_statistics,
    stretches,
)
from annotation.labelling.statistics.cache import batch_count
from annotation.models.assignments import Assignment
from annotation.models.batches import Batch
from common.refusal import Refusal
from jobs.write_lock import short_write


def pilot_size(batch: Batch) -> tuple[int, int]:
    """The conversations that are handed out, and all of the batch's."""
    firsts = batch.items.filter(start=0, is_erased=False, is_gold=False)
    parts = (firsts.filter(batch.handed_out), firsts)
    # A verb asks before it has saved the pilot's new end.
    out, whole = batch_count(
        batch, "pilot", lambda: [part.count() for part in parts], depends_on=batch.pilot_end
    )
    return out, whole


def _end_after(batch: Batch, conversations: int) -> int | None:
    """Where the next conversation starts, so that no conversation's windows are parted."""
    if conversations < 1:
        raise Refusal(_("A pilot needs at least one conversation."))
    firsts = batch.items.filter(start=0, is_erased=False, is_gold=False).order_by("position")
    return next(iter(firsts.values_list("position", flat=True)[conversations : conversations + 1]), None)


def has_begun(batch: Batch) -> bool:
    return Assignment.objects.filter(enrolment__batch=batch).exists()


def start_pilot(batch: Batch, conversations: int, *, actor: User | None) -> None:
    with transaction.atomic():
        lock_batch(batch)
        end = _end_after(batch, conversations)
        if end is None:
            raise Refusal(
                _("A pilot must be smaller than the batch, which has %(all)d conversations.")
                % {"all": pilot_size(batch)[1]}
            )
        _refuse_if_handed_out(batch, positions_of(batch))
    _grow_to(batch, end)
    _shrink_to(batch, end)
    audit.record(
        "batch.pilot_started",
        project=batch.project,
        actor=actor,
        target=batch,
        batch=batch.pk,
        conversations=conversations,
    )


def grow_pilot(batch: Batch, conversations: int | None = None, *, actor: User | None) -> None:
    """To that many conversations in all, or to the whole batch."""
    with transaction.atomic():
        lock_batch(batch)
        if (start := batch.pilot_end) is None:
            raise Refusal(_("This batch is not a pilot: all of it is handed out already."))
        end = None if conversations is None else _end_after(batch, conversations)
        if end is not None and end <= start:
            raise Refusal(
                _("The pilot has %(now)d conversations, and can only grow.") % {"now": pilot_size(batch)[0]}
            )
    _grow_to(batch, end)
    audit.record(
        "batch.grown",
        project=batch.project,
        actor=actor,
        target=batch,
        batch=batch.pk,
        conversations=pilot_size(batch)[0],
    )


def _refuse_if_handed_out(batch: Batch, positions: range) -> None:
    # Waits for any claim under way, which the check would otherwise miss.
    list(batch.enrolments.select_for_update(no_key=True).order_by("pk").values_list("pk"))
    held = {"item__position__gte": positions.start, "item__position__lt": positions.stop}
    if Assignment.objects.filter(enrolment__batch=batch, **held).exists():
        raise Refusal(_("Work has been handed out, so it is too late to start a pilot."))


def _next_conversation(batch: Batch, position: int) -> int | None:
    firsts = batch.items.filter(start=0, position__gte=position).order_by("position")
    return firsts.values_list("position", flat=True).first()


def _grow_to(batch: Batch, end: int | None) -> None:
    if (first := batch.pilot_end) is None:
        return
    last = max(first + 1, positions_of(batch).stop) if end is None else end
    for positions in stretches(range(first, last)):
        with short_write():
            lock_batch(batch)
            if (start := batch.pilot_end) is not None and start < positions.stop:
                batch.pilot_end = _next_conversation(batch, positions.stop) if positions.stop < last else end
                batch.save(update_fields=["pilot_end"])
                fill_slots(batch, range(start, batch.pilot_end or positions_of(batch).stop))
    refresh_statistics((last - first) * batch.raters)


def _shrink_to(batch: Batch, end: int) -> None:
    """From the back, away from the items that are handed out first."""
    last = positions_of(batch).stop
    for positions in stretches(range(end, batch.pilot_end or last)[::-1]):
        with short_write():
            lock_batch(batch)
            start = _next_conversation(batch, positions.start) or last
            if dropped := range(start, batch.pilot_end or last):
                _refuse_if_handed_out(batch, dropped)
                drop_slots(batch, dropped)
                batch.pilot_end = start
                batch.save(update_fields=["pilot_end"])
