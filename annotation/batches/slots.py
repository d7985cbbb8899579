"""Writes a batch's items and slots in bulk."""

import uuid
from collections.abc import Sequence

from django.db import connection, transaction
from django.db.models import F
from django.db.models.functions import Greatest

from annotation.batches.models import Batch, Item, Slot
from annotation.batches.windows import Window
from datasets.bulk import insert_rows
from datasets.models import Conversation

MANY_SLOTS = 300


def add_items(batch: Batch, items: Sequence[tuple[int, Window]]) -> None:
    """Each is a conversation's id and a window of it."""
    insert_rows(
        Item,
        ["batch_id", "conversation_id", "start", "end", "position", "alias"],
        ((batch.pk, pk, *window, position, uuid.uuid4().hex) for position, (pk, window) in enumerate(items)),
    )


def add_slots(batch: Batch, each: int, *, start: int = 0) -> None:
    """Gives every ordinary item that is handed out, from position `start` on, `each` more free slots."""
    wanted = batch.items.filter(batch.handed_out, is_erased=False, is_gold=False, position__gte=start)
    items = list(wanted.order_by("position").values_list("pk", "position"))
    insert_rows(
        Slot,
        ["batch_id", "item_id", "position", "is_filled"],
        ((batch.pk, pk, position, False) for pk, position in items for _ in range(each)),
    )
    if connection.vendor == "postgresql" and len(items) * each >= MANY_SLOTS:
        transaction.on_commit(_refresh_statistics, robust=True)


def raise_slots(batch: Batch, more: int) -> None:
    """For a rise in `raters`. The slots that an item was given for disagreement count towards it."""
    if not batch.max_raters:
        add_slots(batch, more)
        return
    # Locked, or a submit could add a slot between this count and the insert.
    items = batch.items.filter(batch.handed_out, is_erased=False, is_gold=False)
    rows = list(
        items.select_for_update(no_key=True).order_by("pk").values_list("pk", "position", "extra_raters")
    )
    insert_rows(
        Slot,
        ["batch_id", "item_id", "position", "is_filled"],
        ((batch.pk, pk, position, False) for pk, position, extra in rows for _ in range(more - extra)),
    )
    items.filter(extra_raters__gt=0).update(extra_raters=Greatest(F("extra_raters") - more, 0))


def _refresh_statistics() -> None:
    """Until autovacuum comes by, Postgres takes a new batch for tiny and sorts all of it for each claim."""
    tables = ", ".join(model._meta.db_table for model in (Slot, Item, Conversation))
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE {tables}")
