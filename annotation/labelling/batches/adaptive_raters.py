"""Adds raters to items whose consensus is unsure. An item's slots are added and withdrawn under its lock."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median_low
from typing import Any

import orjson
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from annotation.models.answers import Annotation, Label
from annotation.models.batches import Batch, Item, Slot
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question, Scheme
from annotation.schemes.levels import level_of

# A share, not a count: nearly every long conversation has one turn in dispute.
MOST_UNSETTLED = 0.2
# On a scale of at least this many points, neighbouring points agree.
LONG_SCALE = 5
NUMBER_TOLERANCE = 0.1


def compared_questions(scheme: Scheme) -> dict[str, Question]:
    """Without derived questions, which would count their source twice."""
    return {
        key: question
        for key, question in scheme.leaves.items()
        if level_of(question) not in (None, "spans") and question.type != "derived"
    }


def is_unsure(questions: dict[str, Question], answers: Iterable[tuple[int | None, str, Any]]) -> bool:
    """Takes every rater's (turn, question, value). What only one was asked is judged by its parent."""
    votes: dict[tuple[int | None, str], list[Any]] = defaultdict(list)
    for turn, key, value in answers:
        votes[turn, key].append(value)
    settled = [
        _has_majority(questions[key], given) for (_turn, key), given in votes.items() if len(given) > 1
    ]
    return settled.count(False) > MOST_UNSETTLED * len(settled)


def is_near(question: Question, value: Any, other: Any) -> bool:
    if question.type == "scale" and question.max - question.min + 1 >= LONG_SCALE:
        return bool(abs(value - other) <= 1)
    if question.type == "number":
        return bool(abs(value - other) <= NUMBER_TOLERANCE * max(abs(value), abs(other)))
    return bool(value == other)


def _has_majority(question: Question, values: list[Any]) -> bool:
    if question.type == "multi":
        ticks = Counter(choice for value in values for choice in value)
        return all(2 * count != len(values) for count in ticks.values())
    is_ordered = question.type in ("scale", "number")
    leader = median_low(values) if is_ordered else max(values, key=values.count)
    return 2 * sum(is_near(question, value, leader) for value in values) > len(values)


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
