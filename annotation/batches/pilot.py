"""A pilot: only a batch's first conversations have slots, so they get all their raters early."""

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from accounts.refusal import Refusal
from annotation.batches.lifecycle import lock_batch
from annotation.batches.models import Batch
from annotation.batches.slots import add_slots
from annotation.batches.stamps import batch_count
from annotation.workbench.models import Assignment


def pilot_size(batch: Batch) -> tuple[int, int]:
    """The conversations that are handed out, and all of the batch's."""
    firsts = batch.items.filter(start=0, is_erased=False, is_gold=False)
    parts = (firsts.filter(batch.handed_out), firsts)
    # A verb asks between changing the pilot and writing its audit event.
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


@transaction.atomic
def start_pilot(batch: Batch, conversations: int, *, actor: User | None) -> None:
    lock_batch(batch)
    end = _end_after(batch, conversations)
    if end is None:
        raise Refusal(
            _("A pilot must be smaller than the batch, which has %(all)d conversations.")
            % {"all": pilot_size(batch)[1]}
        )
    # Waits for any claim under way, which the check would otherwise miss.
    list(batch.enrolments.select_for_update(no_key=True).values_list("pk"))
    if has_begun(batch):
        raise Refusal(_("Work has been handed out, so it is too late to start a pilot."))
    batch.slots.all().delete()
    batch.pilot_end = end
    batch.save(update_fields=["pilot_end"])
    add_slots(batch, batch.raters)
    audit.record(
        "batch.pilot_started",
        project=batch.project,
        actor=actor,
        target=batch,
        batch=batch.pk,
        conversations=conversations,
    )


@transaction.atomic
def grow_pilot(batch: Batch, conversations: int | None = None, *, actor: User | None) -> None:
    """To that many conversations in all, or to the whole batch."""
    lock_batch(batch)
    if (start := batch.pilot_end) is None:
        raise Refusal(_("This batch is not a pilot: all of it is handed out already."))
    end = None if conversations is None else _end_after(batch, conversations)
    if end is not None and end <= start:
        raise Refusal(
            _("The pilot has %(now)d conversations, and can only grow.") % {"now": pilot_size(batch)[0]}
        )
    batch.pilot_end = end
    batch.save(update_fields=["pilot_end"])
    add_slots(batch, batch.raters, start=start)
    audit.record(
        "batch.grown",
        project=batch.project,
        actor=actor,
        target=batch,
        batch=batch.pk,
        conversations=pilot_size(batch)[0],
    )
