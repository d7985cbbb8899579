"""Conversations with known answers, and the marking of a worker's answers to them."""

from dataclasses import dataclass, field, replace
from typing import Any

from annotation.models.quality import Gold
from annotation.quality.gold.scores import is_right
from annotation.schemes.engine import Question, Scheme
from annotation.schemes.engine.answers import is_on
from datasets.formats.records import AnswerRecord, TurnRecord


@dataclass(frozen=True)
class Known:
    """The answer to one question on one turn, or with no turn on the whole conversation."""

    turn: int | None
    question: str
    accepted: list[Any]
    why: str
    tolerance: float = 0

    def accepts(self, question: Question, answer: Any) -> bool:
        if question.type == "group":
            return any(want.items() <= entry.items() for want in self.accepted for entry in answer or [])
        return is_right(question, Gold(accepted=self.accepted, tolerance=self.tolerance), answer)


@dataclass(frozen=True)
class Exercise:
    key: str
    turns: list[TurnRecord]
    known: list[Known]
    personas: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class TrainingSet:
    instructions: str = ""
    practice: list[Exercise] = field(default_factory=list)
    qualification: list[Exercise] = field(default_factory=list)
    is_model_labelled: bool = False

    def of(self, step: str) -> list[Exercise]:
        return self.practice if step == "practice" else self.qualification

    def under(self, scheme: Scheme, options: list[str]) -> "TrainingSet":
        """Without the answers to questions that a batch with these options does not ask."""

        def cut(exercises: list[Exercise]) -> list[Exercise]:
            kept = (
                replace(each, known=[known for known in each.known if is_asked(known.question)])
                for each in exercises
            )
            return [each for each in kept if each.known]

        def is_asked(key: str) -> bool:
            chain = [scheme.leaves[key], *lineage(scheme, key)]
            return all(is_on(question, options) and not question.is_free_text for question in chain)

        return replace(self, practice=cut(self.practice), qualification=cut(self.qualification))


@dataclass(frozen=True)
class Mark:
    known: Known
    answer: Any
    # None for a follow-up that the worker's earlier answer hid: one slip costs one mark.
    is_right: bool | None


def lineage(scheme: Scheme, key: str) -> list[Question]:
    """The question that holds this key, then each that it depends on."""
    holders = {part.key: q for q in scheme.questions if q.type == "scores" for part in q.questions}
    holders |= {question.key: question for question in scheme.questions}
    chain = [holders[key]]
    while earlier := chain[-1].source or (chain[-1].when and chain[-1].when.question):
        chain.append(holders[earlier])
    return chain


def mark(scheme: Scheme, exercise: Exercise, answers: list[AnswerRecord]) -> list[Mark]:
    given = {(answer["turn"], answer["question"]): answer["value"] for answer in answers}
    marked = {(known.turn, known.question) for known in exercise.known}
    marks = []
    for known in exercise.known:
        answer = given.get((known.turn, known.question))
        is_hidden = any(
            q.when
            and (known.turn, q.when.question) in marked
            and not q.when.holds({key: value for (turn, key), value in given.items() if turn == known.turn})
            for q in lineage(scheme, known.question)
        )
        verdict = None if is_hidden else known.accepts(scheme.leaves[known.question], answer)
        marks.append(Mark(known, answer, verdict))
    return marks


def tally(marks: list[Mark]) -> tuple[int, int]:
    """How many are right, and how many count."""
    return sum(each.is_right is True for each in marks), sum(each.is_right is not None for each in marks)
