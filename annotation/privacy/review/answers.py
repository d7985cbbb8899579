"""Keeps every stored answer on a conversation in step with a change to its masks."""

import json
from collections.abc import Sequence
from typing import Any

from django.db import transaction

from annotation.labelling.answers.selectors import scheme_finder
from annotation.labelling.assignments.span_offsets import Move, is_span, move_value
from annotation.models.answers import Label, Resolution
from annotation.models.assignments import Assignment, Flag
from annotation.models.batches import Item
from annotation.models.quality import Gold
from annotation.privacy.review.conversation import ReviewedConversation
from annotation.privacy.review.fields import Change, changed
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Scheme
from common.bulk import as_json


class AnswerUpdate:
    """Moves spans, and changes free text: by `written`, or by `unknown` where no scheme says what it is.

    `changes` then has each altered value before and after. Given back as `restoring`, it puts back those
    that nobody has altered since, exactly: moving a span out of a mask again cannot do that.
    """

    def __init__(
        self,
        case: ReviewedConversation,
        moves: Sequence[Move],
        *,
        written: Change | None = None,
        unknown: Change | None = None,
        restoring: dict[str, Any] | None = None,
    ) -> None:
        self.conversation = case.conversation
        self.texts = {text.turn: text.text for text in case.texts if text.reply == 0}
        self.moves, self.written, self.unknown = list(moves), written, unknown or written
        self.restoring = restoring or {}
        self.changes: dict[str, Any] = {}
        # The stored answers and remarks whose words changed. A draft only repeats them.
        self.reworded: set[str] = set()

    def finds_text(self) -> bool:
        """Whether `written` would change any answer or remark. It stores nothing."""
        with transaction.atomic():
            self.run()
            transaction.set_rollback(True)
        return bool(self.changes)

    def run(self) -> None:
        # First, since it waits for any submit under way, whose labels must be moved too.
        self._update_assignments()
        find = scheme_finder(self.conversation.dataset.project)
        labels = Label.objects.filter(annotation__conversation=self.conversation).select_related("annotation")
        for label in labels:
            self._update_row(label, find(label.annotation.scheme, label.annotation.scheme_version))
        for resolution in Resolution.objects.filter(conversation=self.conversation):
            self._update_row(resolution, find(resolution.scheme, None))
        for gold in Gold.objects.filter(conversation=self.conversation):
            self._update_gold(gold)
        for flag in Flag.objects.filter(assignment__item__conversation=self.conversation):
            if (reason := self._remark(f"flag {flag.pk}", flag.reason)) != flag.reason:
                Flag.objects.filter(pk=flag.pk).update(reason=reason)

    def _update_assignments(self) -> None:
        rows = Assignment.objects.filter(item__conversation=self.conversation).order_by("pk")
        rows = rows.select_for_update(no_key=True, of=("self",))
        list(rows.values_list("pk"))
        # A claim cannot commit while its item is locked, so none slips by with the old text.
        list(Item.objects.filter(conversation=self.conversation).select_for_update().values_list("pk"))
        for assignment in rows.select_related("enrolment__batch__scheme"):
            scheme = scheme_of(assignment.enrolment.batch.scheme)
            # A change that moves nothing still counts, so that an open page reloads.
            moves = assignment.text_moves + (self.moves or [[-1, 0, 0, 0]])
            Assignment.objects.filter(pk=assignment.pk).update(
                draft=self._answers(f"draft {assignment.pk}", assignment.draft, scheme),
                locked_answers=self._answers(f"locked {assignment.pk}", assignment.locked_answers, scheme),
                skip_reason=self._remark(f"skip {assignment.pk}", assignment.skip_reason),
                text_moves=moves,
                text_version=len(moves),
            )

    def _update_gold(self, gold: Gold) -> None:
        moved = [move_value(value, gold.turn, self.moves) for value in gold.accepted]
        Gold.objects.filter(pk=gold.pk).update(
            accepted=self._noted(f"gold {gold.pk}", gold.accepted, moved),
            explanation=self._remark(f"explanation {gold.pk}", gold.explanation),
        )

    def _update_row(self, row: Label | Resolution, scheme: Scheme | None) -> None:
        old = json.loads(row.value)
        new = self._value(f"{row._meta.model_name} {row.pk}", old, row.turn, row.question, scheme)
        if new != old:
            row.value = as_json(new)
            row.save(update_fields=["value"])

    def _answers(self, name: str, answers: list[dict[str, Any]], scheme: Scheme) -> list[dict[str, Any]]:
        updated = []
        for answer in answers:
            turn, question = answer.get("turn"), str(answer.get("question"))
            value = self._value(f"{name} {turn} {question}", answer.get("value"), turn, question, scheme)
            updated.append(answer | {"value": value})
        return updated

    def _value(self, name: str, old: Any, turn: Any, question: str, scheme: Scheme | None) -> Any:
        new = move_value(old, turn, self.moves)
        if self.written:
            types = {each.key: each.type for each in scheme.walk()} if scheme else {}
            moved, new = new, self._rewritten(new, question, types)
            if new != moved and not name.startswith(("draft", "locked")):
                self.reworded.add(name)
        if isinstance(turn, int) and turn in self.texts:
            new = _requoted(new, self.texts[turn])
        return self._noted(name, old, new)

    def _rewritten(self, value: Any, question: str, types: dict[str, Any]) -> Any:
        if isinstance(value, list):
            return [self._rewritten(item, question, types) for item in value]
        if types.get(question) == "group" and isinstance(value, dict):
            return {key: self._rewritten(item, key, types) for key, item in value.items()}
        change = {"text": self.written, None: self.unknown}.get(types.get(question))
        return changed(value, change) if change else value

    def _remark(self, name: str, old: str) -> str:
        new = self.written(old) if self.written and old else old
        if new != old:
            self.reworded.add(name)
        return str(self._noted(name, old, new))

    def _noted(self, name: str, old: Any, new: Any) -> Any:
        if name in self.restoring and self.restoring[name][1] == old:
            return self.restoring[name][0]
        if new != old:
            self.changes[name] = [old, new]
        return new


def _requoted(value: Any, text: str) -> Any:
    """An imported span may quote its words, which would keep what has just been masked."""
    if isinstance(value, list):
        return [_requoted(item, text) for item in value]
    if is_span(value):
        is_quoted = "text" in value and type(value["start"]) is type(value["end"]) is int
        return value | {"text": text[value["start"] : value["end"]]} if is_quoted else value
    return {key: _requoted(item, text) for key, item in value.items()} if isinstance(value, dict) else value
