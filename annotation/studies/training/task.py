"""An exercise as the labelling page draws it. Nothing here tells one answer from another."""

import uuid
from functools import cached_property
from typing import Any

from annotation.labelling.assignments.task import AnnotationTask, AnswersRefused
from annotation.models.assignments import Assignment
from annotation.models.batches import Batch, Item
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Checked, Question, Scheme, check_answers
from annotation.schemes.engine.values import Place
from annotation.studies.training.exercises import Exercise, lineage
from datasets.formats.records import AnswerRecord, TurnRecord
from datasets.models import Conversation


class ExerciseTask(AnnotationTask):
    def __init__(self, batch: Batch, exercise: Exercise, seed: uuid.UUID | None = None) -> None:
        self.exercise = exercise
        super().__init__(
            Batch(scheme=batch.scheme, options=batch.options),
            Item(conversation=Conversation(personas=exercise.personas, meta={})),
            Assignment(id=uuid.uuid5(seed or uuid.UUID(int=0), exercise.key), asks_person=False),
            exercise.turns,
        )

    @cached_property
    def scheme(self) -> Scheme:
        """The batch's, less its free text."""
        whole = scheme_of(self.batch.scheme)
        questions = [
            q.model_copy(update={"questions": [part for part in q.questions if not part.is_free_text]})
            for q in whole.questions
            if all(not each.is_free_text for each in lineage(whole, q.key))
        ]
        fields = {name: getattr(whole, name) for name in Scheme.model_fields}
        fields["questions"] = questions
        return Scheme.model_construct(**fields)

    @cached_property
    def turns(self) -> list[TurnRecord]:
        return self.without_aftermath(self._all_turns)

    @cached_property
    def has_hidden_turns(self) -> bool:
        return False

    def _asked(self, place: Place) -> list[Question]:
        # Every follow-up of a marked question is offered, or its presence would give the answer away.
        known = (each for each in self.exercise.known if each.turn == place.index)
        firsts = {lineage(self.scheme, each.question)[-1].key for each in known}
        return [q for q in super()._asked(place) if lineage(self.scheme, q.key)[-1].key in firsts]

    def accept(self, answers: Any) -> list[AnswerRecord]:
        checked = self._check(answers, partial=False)
        if checked.problems:
            raise AnswersRefused(checked.problems)
        return checked.answers

    def fitting(self, answers: list[dict[str, Any]]) -> list[AnswerRecord]:
        """What may be stored of a draft."""
        return self._check(answers, partial=True).answers

    def _check(self, answers: list[dict[str, Any]], *, partial: bool) -> Checked:
        whole, answers = Checked(), self.with_numbers(answers)
        for index, questions in self.questions.items():
            asked = {part.key for question in questions for part in [question, *question.questions]}
            checked = check_answers(
                self.scheme,
                self.turns,
                [
                    each
                    for each in answers
                    if each.get("turn") == index and str(each.get("question")) in asked
                ],
                personas=self.personas,
                options=self.batch.options,
                places={index},
                excused={question.key for question in self.scheme.questions} - asked,
                partial=partial,
            )
            whole.answers += checked.answers
            whole.problems += checked.problems
        return whole
