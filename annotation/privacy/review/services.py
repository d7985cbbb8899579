"""A reviewer's verbs. Each works on a conversation that `open_case` has locked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.exports.withdrawal import withdraw_exports
from annotation.labelling.assignments.span_offsets import reversed_moves
from annotation.models.privacy import ReviewStep
from annotation.models.reports import StoredReport
from annotation.privacy.review import field_originals
from annotation.privacy.review import fields as review_fields
from annotation.privacy.review.answers import AnswerUpdate
from annotation.privacy.review.conversation import ReviewedConversation
from annotation.privacy.review.fields import Change
from annotation.privacy.review.masked_text import Mask, MaskedText, Redaction, can_undo
from common.refusal import Refusal
from datasets.lifecycle import lock_texts_of
from datasets.masking.phrases import Phrases, same_phrase
from datasets.masking.tokens import WHOLE_CHAT, WHOLE_PROMPT, WHOLE_RESPONSE
from datasets.models import Conversation, Dataset, Review


@dataclass
class Action:
    case: ReviewedConversation
    actor: User | None
    # How free-text answers change, and answers to questions that no scheme describes.
    written: Change | None = None
    unknown: Change | None = None
    is_final: bool = False
    # How many places it masked or unmasked.
    places: int = 0
    details: dict[str, Any] = field(default_factory=dict)


def lock_case(conversation: Conversation) -> ReviewedConversation | None:
    """Call in a transaction. The dataset is locked first, as a withdrawal of exports locks it."""
    lock_texts_of([conversation.dataset_id])
    rows = Conversation.objects.select_for_update(no_key=True, of=("self",)).select_related(
        "dataset__project"
    )
    locked = rows.filter(pk=conversation.pk).first()
    return ReviewedConversation(locked) if locked else None


def open_case(conversation: Conversation) -> ReviewedConversation:
    if case := lock_case(conversation):
        return case
    raise Refusal(_("This conversation has been erased."))


@contextmanager
def reviewing(conversation: Conversation, name: str, *, version: str, actor: User) -> Iterator[Action]:
    """Stores what is done to the case inside it, with all that follows from that."""
    with transaction.atomic():
        case = open_case(conversation)
        if version != case.version:
            raise Refusal(
                _("This conversation has changed since you opened it, so nothing was done. Look at it again.")
            )
        action, before, review = Action(case, actor), case.snapshot(), case.conversation.review
        yield action
        answers = store(action, before)
        _record(name, case, actor, **action.details)
        ReviewStep.objects.filter(actor=actor).delete()
        ReviewStep.objects.filter(conversation=conversation).delete()
        step: dict[str, Any] = {"review": review, "moves": case.moves, "answers": answers}
        if case.snapshot() != before:
            step["case"] = before
        # The step may hold text that is now hidden, so it lives no longer than the original.
        holds_text = case.has_original and bool("case" in step or answers)
        if not action.is_final and (answers is None or case.has_original):
            ReviewStep.objects.create(
                conversation=conversation,
                original_id=conversation.pk if holds_text else None,
                actor=actor,
                version=case.version,
                before=step,
            )


def store(action: Action, before: dict[str, Any]) -> dict[str, Any] | None:
    """Gives the answers that it changed, or None if nothing that workers and exports see has changed."""
    case = action.case
    is_changed = case.fields != before["fields"] or [text.text for text in case.texts] != [
        words for words, _masks in before["texts"]
    ]
    update = AnswerUpdate(case, case.moves, written=action.written, unknown=action.unknown)
    if is_changed or (action.written and update.finds_text()):
        is_changed = True
        update.run()
        action.places += len(update.reworded)
        case.keep_original()
        _withdraw(case, action.actor)
        # An earlier step holds the text as it was.
        ReviewStep.objects.filter(pk=case.conversation.pk).delete()
    case.save()
    return update.changes if is_changed else None


def accept_conversation(action: Action) -> None:
    action.case.conversation.review = Review.DONE


def accept_mask(action: Action, turn: int, reply: int, mask: int) -> None:
    find_mask(action.case, turn, reply, mask).update(origin="review", confidence=1.0)


def undo_mask(action: Action, turn: int, reply: int, mask: int) -> str:
    """Gives the text that it hid."""
    found = find_mask(action.case, turn, reply, mask)
    if not can_undo(found):
        raise Refusal(_("The text under this mask is not kept, so the mask cannot be undone."))
    find_text(action.case, turn, reply).uncover(found)
    action.places += 1
    return str(found["was"])


def unmask_words(action: Action, words: str) -> None:
    for text in action.case.texts:
        # From the end, so that the masks still to come keep their offsets.
        for mask in reversed(text.masks):
            if can_undo(mask) and same_phrase(words, mask["was"]):
                text.uncover(mask)
                action.places += 1
    action.places += field_originals.unmask_words(action.case, words)


def mask_span(action: Action, turn: int, reply: int, start: int, end: int, token: str) -> None:
    text = find_text(action.case, turn, reply)
    check_stretch(text.text, start, end)
    text.cover(start, end, token, action.case.entity_number)


def mask_field(action: Action, number: int, start: int, end: int, token: str) -> None:
    found = find_field(action.case, number)
    check_stretch(found.text, start, end)
    review_fields.mask_stretch(action.case, found, start, end, token)


def mask_id(action: Action, whose: str) -> None:
    if (found := review_fields.ids_of(action.case).get(whose)) is None:
        raise Refusal(_("This conversation has no contributor id."))
    old = found.text
    review_fields.mask_id(action.case, found)
    if whose == "contributor" and found.text != old:
        action.is_final = True
        _rename_contributor(action, old, found.text)


def _rename_contributor(action: Action, old: str, new: str) -> None:
    """In their other conversations too, or the id would stay readable and one person would count as two."""
    own = action.case.conversation
    others = Conversation.objects.filter(dataset=own.dataset_id).exclude(pk=own.pk)
    for conversation in others.alias(given=Cast(KT("contributor__id"), TextField())).filter(given=old):
        other = Action(open_case(conversation), action.actor)
        before = other.case.snapshot()
        other.case.fields["contributor"]["id"] = new
        store(other, before)


def mask_words(action: Action, words: str, token: str) -> None:
    for text in action.case.texts:
        for start, end in reversed(text.places_of(Phrases([words]))):
            text.cover(start, end, token, action.case.entity_number)
            action.places += 1
    action.places += review_fields.mask_words(action.case, words, token)
    action.written = Redaction(words, token)


def mask_turn(action: Action, turn: int) -> None:
    find_text(action.case, turn, 0)
    token = WHOLE_RESPONSE if action.case.turns[turn].role in ("assistant", "tool") else WHOLE_PROMPT
    for text in action.case.texts:
        if text.turn == turn and text.text:
            text.cover(0, len(text.text), token, action.case.entity_number)


def mask_chat(action: Action) -> None:
    for text in action.case.texts:
        if text.text:
            text.cover(0, len(text.text), WHOLE_CHAT, action.case.entity_number)
    review_fields.mask_all(action.case)
    action.written, action.unknown = lambda answer: WHOLE_CHAT, review_fields.mask_unless_key


@transaction.atomic
def take_back(dataset: Dataset, *, actor: User) -> Conversation:
    """Reverses the actor's last action in the dataset, and gives the conversation that it was on."""
    lock_texts_of([dataset.pk])
    step = ReviewStep.objects.filter(actor=actor, conversation__dataset=dataset).first()
    if step is None:
        raise Refusal(_("There is no action that can be taken back."))
    case = open_case(step.conversation)
    if case.version != step.version:
        raise Refusal(_("That conversation has changed since, so your last action cannot be taken back."))
    before = step.before
    step.delete()
    case.conversation.review = before["review"]
    if "case" in before:
        case.restore(before["case"])
    if before["answers"] is not None:
        AnswerUpdate(case, reversed_moves(before["moves"]), restoring=before["answers"]).run()
        _withdraw(case, actor)
    case.save()
    _record("taken_back", case, actor)
    return case.conversation


def find_text(case: ReviewedConversation, turn: int, reply: int) -> MaskedText:
    for text in case.texts:
        if (text.turn, text.reply) == (turn, reply):
            return text
    raise Refusal(_("This conversation has no such turn or alternative."))


def find_mask(case: ReviewedConversation, turn: int, reply: int, mask: int) -> Mask:
    masks = find_text(case, turn, reply).masks
    if mask >= len(masks):
        raise Refusal(_("That text has no such mask."))
    return masks[mask]


def find_field(case: ReviewedConversation, number: int) -> review_fields.Field:
    fields = review_fields.fields_of(case)
    if number >= len(fields):
        raise Refusal(_("This conversation has no such field."))
    return fields[number]


def check_stretch(text: str, start: int, end: int) -> None:
    if not 0 <= start < end <= len(text):
        raise Refusal(_("The span must have 0 <= start < end <= %(length)d.") % {"length": len(text)})


def _withdraw(case: ReviewedConversation, actor: User | None) -> None:
    reason = _("The masks in one of its conversations were changed.")
    withdraw_exports([case.conversation.pk], reason=reason, actor=actor)
    # A group of a report may be named after metadata that is now masked.
    StoredReport.objects.filter(dataset__project=case.conversation.dataset.project_id).delete()


def _record(name: str, case: ReviewedConversation, actor: User, **details: Any) -> None:
    dataset = case.conversation.dataset
    details["conversation"] = case.conversation.pk
    audit.record(f"review.{name}", project=dataset.project, actor=actor, target=dataset, **details)
