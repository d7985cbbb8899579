"""A conversation under review: loaded with what its masks hide, changed in memory, and stored again."""

import hashlib
import json
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from annotation.labelling.assignments.span_offsets import Move
from annotation.models.privacy import CoveredMasks
from annotation.privacy.originals import is_being_purged, may_get_original
from annotation.privacy.review.masked_text import Mask, MaskedText, can_undo
from datasets.masking.phrases import plain
from datasets.models import Conversation, Original, Turn
from datasets.records import load_records
from datasets.stored_counts import scrub_counts

_OWN_COLUMNS = ("name", "meta", "personas", "contributor")


class ReviewedConversation:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.turns = list(Turn.objects.filter(conversation=conversation).order_by("index"))
        original = Original.objects.filter(pk=conversation.pk).values_list("hidden")
        self.has_original = bool(original) and not is_being_purged(conversation)
        hidden = (original[0][0] if self.has_original else None) or {}
        swallowed = CoveredMasks.objects.filter(pk=conversation.pk).values_list("masks", flat=True)
        covered = (swallowed.first() if self.has_original else None) or {}
        self.texts = [
            _with_hidden(MaskedText(turn.index, reply, part["text"], part.get("masks", [])), hidden, covered)
            for turn in self.turns
            for reply, part in enumerate([{"text": turn.text, "masks": turn.masks}, *turn.alternatives])
        ]
        # All that surrounds the text. The alternatives' metadata is under their turn's `replies`.
        self.fields: dict[str, Any] = deepcopy(
            {name: getattr(conversation, name) for name in _OWN_COLUMNS}
            | {
                "speakers": [turn.speaker for turn in self.turns],
                "replies": [
                    [turn.meta, *(other["meta"] for other in turn.alternatives)] for turn in self.turns
                ],
            }
        )

    @property
    def version(self) -> str:
        """Changes with the text, the fields or the review's state, but not when a mask is accepted."""
        texts = [(text.text, [(mask["start"], mask["end"]) for mask in text.masks]) for text in self.texts]
        state = json.dumps([texts, self.fields, self.conversation.review], sort_keys=True)
        return hashlib.sha256(state.encode()).hexdigest()[:20]

    @property
    def moves(self) -> list[Move]:
        return [move for text in self.texts for move in text.moves]

    def snapshot(self) -> dict[str, Any]:
        return deepcopy({"fields": self.fields, "texts": [[text.text, text.masks] for text in self.texts]})

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.fields = snapshot["fields"]
        for text, (words, masks) in zip(self.texts, snapshot["texts"], strict=True):
            text.text, text.masks = words, masks

    def entity_number(self, kind: str, was: str) -> int:
        """The number that the same text already has, or else the next one."""
        highest = 0
        for mask in _with_inner([mask for text in self.texts for mask in text.masks]):
            if mask.get("kind") == kind and "entity" in mask:
                if can_undo(mask) and plain(mask["was"]).split() == plain(was).split():
                    return int(mask["entity"])
                highest = max(highest, mask["entity"])
        return highest + 1

    def keep_original(self) -> None:
        """Call before `save`, when text is about to be hidden."""
        if not self.has_original and may_get_original(self.conversation):
            [(_pk, record)] = load_records(Conversation.objects.filter(pk=self.conversation.pk), unready=True)
            Original.objects.create(conversation=self.conversation, record=record)
            self.has_original = True

    def save(self) -> None:
        conversation, texts = self.conversation, iter(self.texts)
        for turn, speaker, metas in zip(
            self.turns, self.fields["speakers"], self.fields["replies"], strict=True
        ):
            own, *others = (_stored(next(texts)) | {"meta": meta} for meta in metas)
            alternatives = [
                {key: value for key, value in (old | new).items() if key != "masks" or value}
                for old, new in zip(turn.alternatives, others, strict=True)
            ]
            columns = own | {"speaker": speaker, "alternatives": alternatives}
            if any(getattr(turn, name) != value for name, value in columns.items()):
                Turn.objects.filter(pk=turn.pk).update(**columns)
        for name in _OWN_COLUMNS:
            setattr(conversation, name, self.fields[name])
        conversation.mask_count = sum(len(text.masks) for text in self.texts)
        conversation.save(update_fields=[*_OWN_COLUMNS, "mask_count", "review"])
        scrub_counts(conversation.dataset_id)
        masked = [text for text in self.texts if text.masks]
        hidden = {text.key: [mask["was"] for mask in text.masks] for text in masked}
        self.has_original = bool(Original.objects.filter(pk=conversation.pk).update(hidden=hidden))
        CoveredMasks.objects.filter(pk=conversation.pk).delete()
        covered = {text.key: [mask["inner"] for mask in text.masks] for text in masked}
        if self.has_original and any(map(any, covered.values())):
            CoveredMasks.objects.create(original_id=conversation.pk, masks=covered)


def record_of(case: ReviewedConversation) -> Any:
    """In the shape of Turnmark JSONL, without annotations. It makes no query."""
    texts, fields, turns = iter(case.texts), case.fields, []
    for turn, speaker, metas in zip(case.turns, fields["speakers"], fields["replies"], strict=True):
        own, *others = (_stored(next(texts)) | {"meta": meta} for meta in metas)
        turns.append(own | {"role": turn.role, "speaker": speaker, "alternatives": others})
    about = {name: fields[name] for name in ("meta", "personas", "contributor")}
    return about | {"id": fields["name"], "turns": turns, "annotations": []}


def _with_hidden(text: MaskedText, hidden: dict[str, Any], covered: dict[str, Any]) -> MaskedText:
    count = len(text.masks)
    was, inner = hidden.get(text.key, []), covered.get(text.key, [])
    text.masks = [
        mask
        | {
            "was": was[place] if len(was) == count else mask["token"],
            "inner": inner[place] if len(was) == len(inner) == count else [],
        }
        for place, mask in enumerate(text.masks)
    ]
    return text


def _with_inner(masks: list[Mask]) -> Iterator[Mask]:
    for mask in masks:
        yield mask
        yield from _with_inner(mask["inner"])


def _stored(text: MaskedText) -> dict[str, Any]:
    masks = [
        {key: value for key, value in mask.items() if key not in ("was", "inner")} for mask in text.masks
    ]
    return {"text": text.text, "masks": masks}
