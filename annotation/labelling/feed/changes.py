"""Giving changes their places in the feed.

An id cannot be a cursor: a transaction with a lower id can commit later, behind a reader who has passed it.
So changes are numbered once they can be seen, by whoever reads, under a lock that no writer takes.
"""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from annotation.labelling.feed.messages import queue_deliveries
from annotation.models.answers import Annotation
from annotation.models.batches import Batch, BatchState, Slot
from annotation.models.feed import Change, Feed

# On SQLite, autosaves wait while a step is written.
STEP = 500


def changes_after(
    project_id: int, cursor: int, *, types: Sequence[str], limit: int
) -> tuple[list[Change], int, bool]:
    """The changes, the cursor to go on from, and whether more are there already."""
    has_more = number_changes(project_id)
    # Read first: whatever has a number up to this one has been committed.
    end = last_number(project_id)
    changes = Change.objects.filter(project=project_id, number__gt=cursor, number__lte=end).order_by("number")
    page = list((changes.filter(type__in=types) if types else changes)[: limit + 1])
    if len(page) > limit:
        return page[:limit], page[limit - 1].number or 0, True
    return page, end, has_more


def last_number(project_id: int) -> int:
    return Feed.objects.filter(project=project_id).values_list("last_number", flat=True).first() or 0


def number_all_changes(project_id: int) -> None:
    while number_changes(project_id):
        pass


def number_changes(project_id: int) -> bool:
    """One step. Says whether there is more to do. Where nothing has happened, it writes nothing."""
    feed, _ = Feed.objects.get_or_create(project_id=project_id)
    is_due = _announced(project_id).exists() or _submitted(project_id).exists()
    return (is_due or _finished(project_id) != feed.finished) and _number_step(project_id)


@transaction.atomic
def _number_step(project_id: int) -> bool:
    feed = Feed.objects.select_for_update().get(project=project_id)
    # Effects are read before their causes, so that no effect is numbered first.
    finished = _finished(project_id)
    announced = list(_announced(project_id).order_by("created_at", "pk")[: STEP + 1])
    submitted, was_passed_over = _submissions(project_id)
    waiting = sorted(submitted + announced, key=lambda change: change.created_at)
    changes, has_more = waiting[:STEP], len(waiting) > STEP
    taken = [change.ids["annotation"] for change in changes if change.pk is None]
    Annotation.objects.filter(pk__in=taken).update(is_announced=True)
    if not (has_more or was_passed_over):
        news = [each for each in finished if each not in feed.finished]
        changes += [Change(project_id=project_id, type=type, ids={"batch": pk}) for pk, type in news]
        feed.finished = finished
    for change in changes:
        feed.last_number = change.number = feed.last_number + 1
    Change.objects.bulk_update([change for change in changes if change.pk], ["number"])
    Change.objects.bulk_create([change for change in changes if not change.pk])
    feed.save()
    queue_deliveries(project_id, changes)
    return has_more


def _announced(project_id: int) -> QuerySet[Change]:
    return Change.objects.filter(project=project_id, number=None)


def _submitted(project_id: int) -> QuerySet[Annotation]:
    """A submit announces nothing, to save it a query. Its annotation is the record."""
    batches = Batch.objects.filter(project=project_id).values("pk")
    return Annotation.objects.filter(batch__in=batches, is_announced=False, assignment__isnull=False)


def _submissions(project_id: int) -> tuple[list[Change], bool]:
    """Also says whether any was passed over because a writer holds it. To wait could deadlock."""
    seen = list(_submitted(project_id).order_by("created_at", "pk").values_list("pk", flat=True)[: STEP + 1])
    earlier = Annotation.objects.filter(assignment=OuterRef("assignment"), pk__lt=OuterRef("pk"))
    free = Annotation.objects.filter(pk__in=seen).select_for_update(skip_locked=True, no_key=True)
    rows = free.order_by("pk").values_list("pk", "conversation", "batch", "created_at", Exists(earlier))
    changes = [
        Change(
            project_id=project_id,
            type="annotation.revised" if is_revision else "annotation.submitted",
            ids={"annotation": pk, "conversation": conversation, "batch": batch},
            created_at=created_at,
        )
        for pk, conversation, batch, created_at, is_revision in rows
    ]
    return changes, len(changes) < len(seen)


def _finished(project_id: int) -> list[list]:
    slots = Slot.objects.filter(batch=OuterRef("pk"))
    begun = Batch.objects.filter(project=project_id).exclude(state=BatchState.DRAFT)
    full = begun.filter(Exists(slots), ~Exists(slots.wanted())).order_by("pk")
    return [
        [pk, "batch.done" if pilot_end is None else "batch.pilot_done"]
        for pk, pilot_end in full.values_list("pk", "pilot_end")
    ]
