"""Making, changing and retiring golds, and setting how often they are handed out."""

from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.labelling.batches.lifecycle import lock_batch
from annotation.labelling.batches.samples import Window
from annotation.models.batches import Batch, Item
from annotation.models.quality import Gold
from annotation.quality.gold.places import Places
from common.bounds import bounds
from common.refusal import Refusal
from datasets.formats.storable_text import storable
from datasets.lifecycle import lock_texts_of
from datasets.models import Conversation, ConversationQuerySet

MAX_RATE = bounds(Batch, "gold_rate")["max_value"]
MAX_EXPLANATION = 2000
# Positions are unique in a batch. Gold items take theirs from here on, clear of any ordinary item.
FIRST_POSITION = 10**9


@transaction.atomic
def make_gold(
    batch: Batch,
    *,
    conversation: Conversation,
    turn: int | None,
    question: str,
    accepted: list[Any],
    tolerance: float = 0,
    explanation: str = "",
    replace: bool = True,
    actor: User | None,
) -> Gold:
    """With `replace`, a gold already on that turn and question is replaced, and comes back if retired."""
    places = _locked_places(batch, conversation.pk)
    accepted, tolerance = places.checked(turn, question, accepted, tolerance)
    item, twin = items_for(places, places.window_of(turn))
    if not replace and Gold.objects.filter(item=item, turn=turn, question=question).exists():
        raise Refusal(_("This question already has a gold here, and nothing was changed."))
    gold, is_new = Gold.objects.update_or_create(
        item=item,
        turn=turn,
        question=question,
        defaults={
            "batch": batch,
            "conversation": places.conversation,
            "twin": twin,
            "accepted": accepted,
            "tolerance": tolerance,
            "explanation": _checked_explanation(explanation),
            "retired_at": None,
        },
    )
    _record("gold.made" if is_new else "gold.changed", gold, actor)
    return gold


def lock_golds(batch: Batch) -> None:
    """Also holds off an erasure or a new mask, either of which would miss a gold that is not yet stored."""
    lock_batch(batch)
    lock_texts_of([batch.dataset_id])


def candidates(batch: Batch) -> ConversationQuerySet:
    return Conversation.objects.released().filter(dataset=batch.dataset_id)


def items_for(places: Places, window: Window) -> tuple[Item, Item | None]:
    """The gold item, which is made if need be, and its ordinary twin. Call after `lock_golds`."""
    batch, conversation, (start, end) = places.batch, places.conversation, window
    items = {item.is_gold: item for item in batch.items.filter(conversation=conversation, start=start)}
    if True not in items:
        last = batch.items.aggregate(last=Max("position"))["last"] or 0
        position = max(last + 1, FIRST_POSITION)
        items[True] = Item.objects.create(
            batch=batch, conversation=conversation, start=start, end=end, position=position, is_gold=True
        )
    return items[True], items.get(False)


def _locked_places(batch: Batch, conversation_id: int) -> Places:
    lock_golds(batch)
    conversation = candidates(batch).filter(pk=conversation_id).first()
    if conversation is None:
        raise Refusal(_("That conversation is not in the batch's dataset, or waits for a privacy review."))
    return Places(batch, conversation)


def _checked_explanation(explanation: str) -> str:
    if len(explanation) > MAX_EXPLANATION:
        raise Refusal(_("The explanation can have at most %(most)d characters.") % {"most": MAX_EXPLANATION})
    return storable(explanation).strip()


@transaction.atomic
def change_gold(gold: Gold, *, actor: User | None, **changes: Any) -> None:
    """Takes `accepted`, `tolerance` and `explanation`. Answers already given are judged afresh."""
    places = _locked_places(gold.batch, gold.conversation_id)
    gold.refresh_from_db()
    gold.accepted, gold.tolerance = places.checked(
        gold.turn,
        gold.question,
        changes.get("accepted", gold.accepted),
        changes.get("tolerance", gold.tolerance),
    )
    gold.explanation = _checked_explanation(changes.get("explanation", gold.explanation))
    gold.save(update_fields=["accepted", "tolerance", "explanation"])
    _record("gold.changed", gold, actor)


@transaction.atomic
def retire_gold(gold: Gold, *, actor: User | None) -> None:
    """It is no longer handed out, and no longer counts for or against anyone."""
    if Gold.objects.in_use().filter(pk=gold.pk).update(retired_at=timezone.now()):
        gold.refresh_from_db(fields=["retired_at"])
        _record("gold.retired", gold, actor)


@transaction.atomic
def restore_gold(gold: Gold, *, actor: User | None) -> None:
    if Gold.objects.filter(pk=gold.pk).exclude(retired_at=None).update(retired_at=None):
        gold.retired_at = None
        _record("gold.restored", gold, actor)


@transaction.atomic
def set_gold_rate(batch: Batch, rate: float, *, actor: User | None) -> None:
    if not 0 <= rate <= MAX_RATE:
        raise Refusal(_("At most half of a worker's items can be gold."))
    lock_batch(batch)
    if rate != batch.gold_rate:
        batch.gold_rate = rate
        batch.save(update_fields=["gold_rate"])
        audit.record(
            "batch.changed", project=batch.project, actor=actor, target=batch, batch=batch.pk, gold_rate=rate
        )


def _record(action: str, gold: Gold, actor: User | None) -> None:
    batch = gold.batch
    audit.record(action, project=batch.project, actor=actor, target=batch, batch=batch.pk, gold=gold.pk)
