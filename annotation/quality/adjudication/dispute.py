"""One dispute as a reviewer gets it. The page and REST both draw on this alone, and it names no worker."""

from dataclasses import dataclass
from functools import cached_property
from string import ascii_uppercase
from typing import Any

import orjson
from django.db.models import Max
from django.utils.translation import gettext as _

from annotation.labelling.answers.display import in_words, in_words_at
from annotation.models.answers import Annotation, Label
from annotation.models.quality import ALWAYS_REVIEWED, Decision, Dispute, Gold, ReturnedWork
from annotation.quality.adjudication.queue import basis_of
from annotation.quality.adjudication.records import Record, digest, held_back, read_records, texts_of
from annotation.quality.ratings import counted_in
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question, Scheme, check_answers
from annotation.schemes.engine.answers import can_be_asked, is_on
from annotation.schemes.engine.values import Place, is_blank
from common.refusal import Refusal
from datasets.formats.alternatives import count_unprobed
from datasets.formats.records import TurnRecord
from datasets.models import Conversation
from datasets.records import load_records


class ValueRefused(Refusal):
    """The value does not fit the question."""


@dataclass(frozen=True)
class Rater:
    letter: str
    annotation: Annotation
    # None if they gave no answer.
    value: Any
    is_held_back: bool
    is_returned: bool


class DisputeCase:
    def __init__(self, dispute: Dispute) -> None:
        self.dispute, self.batch = dispute, dispute.batch
        self.scheme = scheme_of(self.batch.scheme)
        self.question = self.scheme.leaves[dispute.question]

    @cached_property
    def conversation(self) -> Any:
        released = Conversation.objects.released().filter(pk=self.dispute.conversation_id)
        for _pk, record in load_records(released):
            return record
        raise Refusal(_("This conversation has been erased, or waits for a privacy review."))

    @cached_property
    def turns(self) -> list[TurnRecord]:
        """As the raters saw them: a probe's replies are no candidates for the best one."""
        turns = self.conversation["turns"]
        if any(question.type == "alternative" for question in self.scheme.walk()):
            for turn in turns:
                del turn["alternatives"][count_unprobed([other["meta"] for other in turn["alternatives"]]) :]
        return turns

    @property
    def place(self) -> Place:
        return Place(self.turns, self.dispute.turn, self.conversation["personas"])

    def asks(self, question: Question) -> bool:
        """Whether the batch asks it here, conditions aside."""
        return is_on(question, self.batch.options) and can_be_asked(question, self.place)

    @cached_property
    def raters(self) -> list[Rater]:
        """Shuffled anew for each dispute, so that no letter follows a worker or the order of submission."""
        dispute = self.dispute
        annotations = list(counted_in(self.batch).filter(assignment__item=dispute.item_id))
        annotations.sort(key=lambda row: digest(self.batch, dispute.pk, row.assignment_id))
        here = {"turn": dispute.turn, "question": dispute.question}
        labels = Label.objects.filter(annotation__in=annotations, **here)
        values = {pk: orjson.loads(text) for pk, text in labels.values_list("annotation", "value")}
        returns = ReturnedWork.objects.filter(assignment__item=dispute.item_id, closed_at=None, **here)
        returned = set(returns.values_list("assignment", flat=True))
        raters = []
        for index, row in enumerate(annotations):
            value = values.get(row.pk)
            waits = row.awaits_masking and bool(texts_of(self.question, value))
            letter = ascii_uppercase[index % 26] * (index // 26 + 1)
            shown = held_back(self.question, value) if waits else value
            raters.append(Rater(letter, row, shown, waits, row.assignment_id in returned))
        return raters

    def rater(self, letter: str) -> Rater:
        for rater in self.raters:
            if rater.letter == letter:
                return rater
        raise ValueRefused(_("This dispute has no such worker."))

    @cached_property
    def basis(self) -> str:
        given = [rater for rater in self.raters if rater.value is not None]
        ratings = [(rater.annotation.assignment_id, rater.annotation.pk, rater.value) for rater in given]
        return basis_of(self.batch, self.question, ratings)

    @cached_property
    def history(self) -> list[tuple[Decision, Record]]:
        """Newest first."""
        decisions = list(self.dispute.decisions.select_related("reviewer").order_by("-pk"))
        records = read_records(decisions, self.scheme.leaves)
        return [(decision, records[decision.pk]) for decision in decisions]

    @property
    def decision(self) -> Decision | None:
        return self.history[0][0] if self.history else None

    @cached_property
    def gold(self) -> Gold | None:
        """In use or retired."""
        dispute = self.dispute
        golds = self.batch.golds.filter(conversation=dispute.conversation_id)
        return golds.filter(turn=dispute.turn, question=dispute.question).first()

    @cached_property
    def version(self) -> str:
        """Changes with all that a reviewer saw: the letters, the answers, the masks and the decision."""
        masks = self.dispute.item.assignments.aggregate(version=Max("text_version"))
        raters = [rater.annotation.assignment_id for rater in self.raters]
        return digest(self.batch, raters, self.basis, masks, self.decision and self.decision.pk)

    def insist_on(self, version: str, current: str = "") -> None:
        if version != (current or self.version):
            raise Refusal(_("The answers, the masks or the decision have changed. Look again, then decide."))

    def checked(self, value: Any) -> Any:
        """The value in its stored form. Whether the question is asked at all is the queue's affair."""
        question = self.question
        if is_blank(value) and question.type in ALWAYS_REVIEWED and not question.required:
            return None
        required = question.required or question.type != "multi"
        alone = question.model_copy(update={"when": None, "option": None, "required": required})
        checked = check_answers(
            Scheme.model_construct(key=self.scheme.key, title=self.scheme.title, questions=[alone]),
            self.turns,
            [{"turn": self.dispute.turn, "question": question.key, "value": value}],
            personas=self.conversation["personas"],
            options=self.batch.options,
            places=[self.dispute.turn],
        )
        if checked.problems or not checked.answers:
            faults = "; ".join(problem.message for problem in checked.problems) or _("is not asked here")
            raise ValueRefused(f"{question.title}: {faults}.")
        return checked.answers[0]["value"]

    def in_lines(self, value: Any, question: Question | None = None) -> list[str]:
        question = question or self.question
        if value is None:
            return []
        if question.type == "group":
            return [
                " · ".join(
                    f"{part.title}: {', '.join(self.in_lines(entry[part.key], part))}"
                    for part in question.questions
                    if part.key in entry and part.type != "derived"
                )
                for entry in value
            ]
        if question.type == "spans":
            return [in_words_at(question, [span], self.place) for span in value]
        if question.type == "persona_line":
            return [in_words_at(question, value, self.place)]
        if question.type == "scale" and value in question.points:
            return [f"{value}: {question.points[value]}"]
        return [in_words(question, each) for each in (value if question.type == "multi" else [value])]
