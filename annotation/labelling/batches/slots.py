"""Writes a batch's items and slots in bulk."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator

from django.db import connection, transaction
from django.db.models import Count, Max, QuerySet

from annotation.labelling.batches.samples import Window
from annotation.models.batches import Batch, Item, Slot
from common.bulk import among, insert_rows
from datasets.models import Conversation
from jobs.write_lock import in_steps

MANY_SLOTS = 300
MOST_ITEMS_A_STEP = 5000


def add_items(batch: Batch, items: Iterable[tuple[int, tuple[int, Window]]]) -> None:
    """Each is a position, with a conversation's id and a window of it."""
    insert_rows(
        Item,
        ["batch_id", "conversation_id", "start", "end", "position", "alias"],
        ((batch.pk, pk, *window, position, uuid.uuid4().hex) for position, (pk, window) in items),
    )


def positions_of(batch: Batch) -> range:
    """Of the ordinary items. Gold items have no slots, and stand far beyond them."""
    last = batch.items.filter(is_gold=False).aggregate(last=Max("position", default=-1))["last"]
    return range(last + 1)


def stretches(positions: range) -> Iterator[range]:
    """Parts that each make one short transaction."""
    for part in in_steps(positions, most=MOST_ITEMS_A_STEP):
        yield range(min(part[0], part[-1]), max(part[0], part[-1]) + 1)


def items_at(batch: Batch, positions: range) -> QuerySet[Item]:
    return batch.items.filter(position__gte=positions.start, position__lt=positions.stop)


def fill_slots(batch: Batch, positions: range) -> None:
    """Brings each ordinary item that is handed out up to `raters` slots. It can be repeated.

    The slots that an item was given for disagreement count towards that.
    """
    items = items_at(batch, positions).filter(batch.handed_out, is_erased=False, is_gold=False)
    # Locked, or a submit could add a slot between the count and the insert.
    locked = items.select_for_update(no_key=True).order_by("position")
    rows = list(locked.values_list("pk", "position", "extra_raters"))
    slots = Slot.objects.filter(item__in=items_at(batch, positions).values("pk"))
    counts = defaultdict(int, slots.values_list("item").annotate(count=Count("*")))
    insert_rows(
        Slot,
        ["batch_id", "item_id", "position", "is_filled"],
        ((batch.pk, pk, at, False) for pk, at, _extra in rows for _ in range(batch.raters - counts[pk])),
    )
    by_extra = defaultdict(list)
    for pk, _position, extra in rows:
        if extra > (left := max(0, counts[pk] - batch.raters)):
            by_extra[left].append(pk)
    for left, pks in by_extra.items():
        Item.objects.filter(among("pk", pks)).update(extra_raters=left)


def drop_slots(batch: Batch, positions: range) -> None:
    Slot.objects.filter(item__in=items_at(batch, positions).values("pk")).delete()


def refresh_statistics(slots: int) -> None:
    """Until autovacuum comes by, Postgres takes a new batch for tiny and sorts all of it for each claim."""
    if connection.vendor == "postgresql" and slots >= MANY_SLOTS:
        transaction.on_commit(_analyze, robust=True)


def _analyze() -> None:
    tables = ", ".join(model._meta.db_table for model in (Slot, Item, Conversation))
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE {tables}")
