"""One item as a worker gets it: the conversation cut to what they may see, and the questions on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

from annotation.batches.models import Batch, Item
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Checked, Question, Scheme, check_answers
from annotation.schemes.engine.checking import is_on, questions_at
from annotation.schemes.engine.values import Place
from annotation.workbench.models import Assignment
from datasets.formats.records import ConversationRecord, MaskRecord, TurnRecord
from datasets.models import Turn


@dataclass
class Sheet:
    """The page and REST both draw on this alone, so neither can show more than the other."""

    batch: Batch
    item: Item

    @classmethod
    def of(cls, assignment: Assignment) -> Self:
        return cls(assignment.enrolment.batch, assignment.item)

    @cached_property
    def scheme(self) -> Scheme:
        return scheme_of(self.batch.scheme)

    @cached_property
    def turns(self) -> list[TurnRecord]:
        rows = Turn.objects.filter(conversation=self.item.conversation_id).order_by("index")
        return [
            {
                "role": role,
                "text": text,
                "speaker": speaker,
                "alternatives": [
                    {
                        "text": other["text"],
                        "meta": self._listed(other["meta"]),
                        "masks": _bare(other.get("masks", [])),
                    }
                    for other in alternatives
                ],
                "meta": self._listed(meta),
                "masks": _bare(masks),
            }
            for role, text, speaker, alternatives, meta, masks in rows.values_list(
                "role", "text", "speaker", "alternatives", "meta", "masks"
            )
        ]

    @cached_property
    def conversation(self) -> ConversationRecord:
        return {
            "id": self.item.alias.hex,
            "meta": self._listed(self.item.conversation.meta),
            "personas": self.item.conversation.personas,
            "turns": self.turns,
            "annotations": [],
        }

    def questions(self, index: int | None) -> list[Question]:
        asked = questions_at(self.scheme, Place(self.turns, index))
        return [question for question in asked if is_on(question, self.batch.options)]

    def check(self, answers: Any) -> Checked:
        return check_answers(self.scheme, self.turns, answers, options=self.batch.options)

    def _listed(self, meta: dict[str, Any]) -> dict[str, Any]:
        # A model's name or a study's condition would bias the worker.
        return {key: meta[key] for key in self.batch.visible_meta if key in meta}


def _bare(masks: list[MaskRecord]) -> list[MaskRecord]:
    shown = ("start", "end", "token", "entity")
    return [cast(MaskRecord, {key: value for key, value in mask.items() if key in shown}) for mask in masks]
