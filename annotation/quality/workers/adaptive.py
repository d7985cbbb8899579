"""Adding raters to the items that need them. An item's slots are added and withdrawn under its lock."""

from collections import defaultdict
from collections.abc import Sequence

import orjson
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from annotation.answers.models import Annotation, Label
from annotation.batches.models import Batch, Item, Slot
from annotation.quality.workers.doubt import compared_questions, is_unsure
from annotation.schemes.catalogue import scheme_of

CHUNK_ITEMS = 500


def add_rater_if_unsure(batch: Batch, item_id: int) -> None:
    """Call in the transaction that filled a slot or changed an answer."""
    _add_raters(batch, [item_id])


def add_raters_where_unsure(batch: Batch, item_ids: Sequence[int]) -> None:
    """Call in the transaction that raised the limit."""
    in_order = sorted(item_ids)
    for start in range(0, len(in_order), CHUNK_ITEMS):
        _add_raters(batch, in_order[start : start + CHUNK_ITEMS])


def _add_raters(batch: Batch, item_ids: list[int]) -> None:
    # Of two last submits, the second waits here, and then sees the first one's slot and answers.
    items = Item.objects.filter(pk__in=item_ids, is_erased=False, is_gold=False)
    positions = dict(items.select_for_update(no_key=True).order_by("pk").values_list("pk", "position"))
    slots = defaultdict(list)
    for pk, is_filled in Slot.objects.filter(item__in=list(positions)).values_list("item", "is_filled"):
        slots[pk].append(is_filled)
    full = [pk for pk, filled in slots.items() if all(filled) and len(filled) < (batch.max_raters or 0)]
    questions = compared_questions(scheme_of(batch.scheme))
    if not full or not questions:
        return
    annotations = Annotation.objects.counted().filter(assignment__item__in=full)
    labels = Label.objects.filter(annotation__in=annotations, question__in=list(questions))
    answers = defaultdict(list)
    for pk, turn, key, text in labels.values_list(
        "annotation__assignment__item", "turn", "question", "value"
    ):
        answers[pk].append((turn, key, orjson.loads(text)))
    # One rater has nobody to agree with.
    unsure = [pk for pk in full if len(slots[pk]) == 1 or is_unsure(questions, answers[pk])]
    Slot.objects.bulk_create(Slot(batch=batch, item_id=pk, position=positions[pk]) for pk in unsure)
    Item.objects.filter(pk__in=unsure).update(extra_raters=F("extra_raters") + 1)


def free_slots(item_id: int) -> QuerySet[Slot]:
    """Locks them, and passes over any that a claim is taking."""
    is_free = Q(holder=None) | Q(expires_at__lte=timezone.now())
    slots = Slot.objects.filter(is_free, item=item_id, is_filled=False)
    return slots.select_for_update(skip_locked=True).order_by(F("holder").asc(nulls_first=True))


def withdraw_extra_slots(items: QuerySet[Item]) -> None:
    """Takes back from each item an added slot that nobody is working on."""
    added = items.filter(extra_raters__gt=0, is_erased=False).select_for_update(no_key=True, of=["self"])
    for item_id in list(added.order_by("pk").values_list("pk", flat=True)):
        if slot := free_slots(item_id).first():
            slot.delete()
            Item.objects.filter(pk=item_id).update(extra_raters=F("extra_raters") - 1)
