"""Opening, pausing, closing and changing a batch."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import audit
from accounts.models import User
from annotation.labelling.batches.adaptive_raters import add_raters_where_unsure, withdraw_extra_slots
from annotation.labelling.batches.draft_texts import drop_unmasked_texts
from annotation.labelling.batches.limits import check_max_raters, check_size
from annotation.labelling.batches.slots import (
    drop_slots,
    fill_slots,
    items_at,
    positions_of,
    refresh_statistics,
    stretches,
)
from annotation.models.assignments import Assignment
from annotation.models.batches import Batch, BatchState
from annotation.schemes.catalogue import scheme_of
from common.bounds import check_fields
from common.refusal import Refusal
from datasets.removal import is_many
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job
from jobs.queue import start_job
from jobs.runner import Run, run_to_end

CHANGE_RATERS = "change_raters"
CHANGEABLE = (
    "name",
    "raters",
    "max_raters",
    "cap",
    "lease_minutes",
    "visible_meta",
    "instructions",
    "content_warning",
)


def lock_batch(batch: Batch) -> None:
    """Re-reads the batch under a lock that holds up other changes to it, but no worker's submit."""
    try:
        batch.refresh_from_db(from_queryset=Batch.objects.select_for_update(no_key=True))
    except Batch.DoesNotExist:
        raise Refusal(_("This batch has been deleted.")) from None


@transaction.atomic
def open_batch(batch: Batch, *, actor: User | None) -> None:
    """Starts handing out work. A paused or closed batch carries on where it stopped."""
    lock_batch(batch)
    if rater_changes_of(batch).filter(params__lowers=True).exists():
        refuse_while_raters_change(batch)
    _move(batch, BatchState.OPEN, "batch.opened", actor)


@transaction.atomic
def pause_batch(batch: Batch, *, actor: User | None) -> None:
    lock_batch(batch)
    if batch.state not in (BatchState.OPEN, BatchState.PAUSED):
        raise Refusal(_("This batch is not open, so there is nothing to pause."))
    _move(batch, BatchState.PAUSED, "batch.paused", actor)


@transaction.atomic
def pause_for_fault(batch: Batch, reason: str) -> bool:
    """Turnmark's own pause, for something that the lead must mend. False if the batch was not open."""
    lock_batch(batch)
    if batch.state != BatchState.OPEN:
        return False
    _move(batch, BatchState.PAUSED, "batch.paused", None, reason=reason)
    return True


def close_batch(batch: Batch, *, actor: User | None) -> None:
    with transaction.atomic():
        lock_batch(batch)
        _move(batch, BatchState.CLOSED, "batch.closed", actor)
    # Outside the transaction, since reading a large batch in one would hold up every autosave on SQLite.
    drop_unmasked_texts(Assignment.objects.filter(enrolment__batch=batch), scheme_of(batch.scheme))


def _move(batch: Batch, state: BatchState, action: str, actor: User | None, **why: str) -> None:
    if batch.state != state:
        batch.state, batch.pause_reason = state, why.get("reason", "")
        batch.save(update_fields=["state", "pause_reason"])
        audit.record(action, project=batch.project, actor=actor, target=batch, batch=batch.pk, **why)


def update_batch(batch: Batch, *, actor: User | None, wait: bool = True, **settings: Any) -> None:
    """Changes any of CHANGEABLE. The rest shape the items or the answers, and are fixed.

    A job changes a large batch's slots. Without `wait` it is queued.
    """
    job = _update(batch, settings, actor, enqueue=not wait)
    if job and wait:
        run_to_end(job)


@transaction.atomic
def _update(batch: Batch, settings: dict[str, Any], actor: User | None, *, enqueue: bool) -> Job | None:
    if fixed := sorted(set(settings) - set(CHANGEABLE)):
        raise Refusal(_("These settings cannot be changed: %(names)s.") % {"names": ", ".join(fixed)})
    lock_batch(batch)
    if "visible_meta" in settings:
        settings["visible_meta"] = list(dict.fromkeys(settings["visible_meta"]))
    changes = {name: value for name, value in settings.items() if value != getattr(batch, name)}
    if not changes:
        return None
    check_fields(Batch(**changes), changes)
    if changes.keys() & {"raters", "max_raters"}:
        refuse_while_raters_change(batch)
        _limit_raters(batch, changes.get("raters", batch.raters), changes.get("max_raters", batch.max_raters))
    if "raters" in changes:
        _check_raters(batch, changes["raters"])
    before, limit_before = batch.raters, batch.max_raters or 0
    for name, value in changes.items():
        setattr(batch, name, value)
    batch.save(update_fields=list(changes))
    job = None
    if "raters" in changes or changes.get("max_raters"):
        asked = {"lowers": batch.raters < before, "raises_limit": (batch.max_raters or 0) > limit_before}
        positions = positions_of(batch)
        if is_many(len(positions) * max(before, batch.raters)):
            job = start_job(
                CHANGE_RATERS,
                project=batch.project,
                actor=actor,
                concurrency_key=_concurrency_key(batch),
                enqueue=enqueue,
                batch=batch.pk,
                **asked,
            )
        else:
            _change_slots(batch, positions, **asked)
            refresh_statistics(len(positions) * batch.raters)
    # These may quote a chat.
    changes |= {name: "changed" for name in ("instructions", "content_warning") if name in changes}
    audit.record("batch.changed", project=batch.project, actor=actor, target=batch, batch=batch.pk, **changes)
    return job


def _limit_raters(batch: Batch, raters: int, max_raters: int | None) -> None:
    # Reports must go on saying that raters were added, so the limit stays once it has been used.
    has_added = batch.items.filter(extra_raters__gt=0).exists()
    if has_added and max_raters is None:
        raise Refusal(
            _("This batch has already added raters. To add no more, set the most raters to %(raters)d.")
            % {"raters": raters}
        )
    if max_raters is not None:
        if not (batch.max_raters and max_raters == raters):
            check_max_raters(raters, max_raters)
        check_size(batch.items.filter(is_gold=False).count(), max_raters)


def _check_raters(batch: Batch, raters: int) -> None:
    check_size(batch.items.count(), raters)
    if raters > batch.raters:
        return
    if batch.state != BatchState.DRAFT or Assignment.objects.filter(enrolment__batch=batch).exists():
        raise Refusal(
            _("The number of raters cannot go below %(raters)d once the batch has been opened.")
            % {"raters": batch.raters}
        )


def _concurrency_key(batch: Batch) -> str:
    return f"raters-{batch.pk}"


def rater_changes_of(*batches: Batch) -> QuerySet[Job]:
    """While there is one, some items lack slots, which would read as ratings that are done."""
    return Job.objects.filter(
        concurrency_key__in=[_concurrency_key(batch) for batch in batches], state__in=UNFINISHED
    )


def refuse_while_raters_change(batch: Batch) -> None:
    if rater_changes_of(batch).exists():
        raise Refusal(_("The batch's number of raters is being changed. Try again once that is done."))


def _change_slots(batch: Batch, positions: range, *, lowers: bool, raises_limit: bool) -> None:
    if lowers:
        drop_slots(batch, positions)
    fill_slots(batch, positions)
    if batch.max_raters:
        beyond = items_at(batch, positions).filter(extra_raters__gt=batch.max_raters - batch.raters)
        withdraw_extra_slots(beyond)
    if raises_limit:
        begun = items_at(batch, positions).filter(slots__is_filled=True)
        add_raters_where_unsure(batch, list(begun.values_list("pk", flat=True).distinct()))


def _change_raters(run: Run) -> None:
    row, asked = Batch.objects.filter(pk=run.params["batch"]), run.params
    if (batch := row.first()) is None:
        return
    end = positions_of(batch).stop
    for positions in stretches(range(asked.get("position", 0), end)):
        with run.step():
            if (batch := row.select_for_update(no_key=True).first()) is None:
                return
            _change_slots(batch, positions, lowers=asked["lowers"], raises_limit=asked["raises_limit"])
            run.remember(position=positions.stop)
        run.report(positions.stop / end, _("Changing the number of raters"), timed=True)
        run.give_way()
    refresh_statistics(end * batch.raters)


CHANGE_RATERS_JOB = JobKind(
    CHANGE_RATERS, _change_raters, "bulk", title=gettext_lazy("a change to the raters"), must_finish=True
)
