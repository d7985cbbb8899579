"""Scores make sense only as a set, so they are settled together, with the question that asks them."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import orjson
from django.utils.translation import gettext as _

from annotation.models.answers import Label
from annotation.models.quality import ALWAYS_REVIEWED, Decision, Dispute, DisputeState
from annotation.quality.adjudication.dispute import DisputeCase, ValueRefused
from annotation.quality.adjudication.records import digest, read_records
from annotation.schemes.engine import Question, Scheme, check_answers

# By question key.
Values = Mapping[str, Any]


def linked_questions(scheme: Scheme) -> list[list[Question]]:
    """For each scores question: its parent, then all that the parent asks and that can be voted on."""
    voted = {q.key: q for q in scheme.questions if q.type not in (*ALWAYS_REVIEWED, "derived")}
    sets = []
    for scores in (q for q in voted.values() if q.type == "scores" and q.about != "person"):
        if parent := scores.when and voted.get(scores.when.question):
            sets.append([parent, *(q for q in voted.values() if q.when and q.when.question == parent.key)])
        else:
            sets.append([scores])
    return sets


def leaf_keys(questions: list[Question]) -> list[str]:
    return [leaf.key for question in questions for leaf in question.questions or [question]]


def linked_case(case: DisputeCase) -> "LinkedCase | None":
    for questions in linked_questions(case.scheme):
        if case.question.key in leaf_keys(questions):
            asked = [q for q in questions if case.asks(q) or case.question.key in leaf_keys([q])]
            return LinkedCase(case, asked) if any(q.type == "scores" for q in asked) else None
    return None


class LinkedCase:
    """A dispute, with the answers on its turn to the questions that are linked to its own."""

    def __init__(self, case: DisputeCase, questions: list[Question]) -> None:
        self.case, self.keys = case, leaf_keys(questions)
        # The first is asked, or none of them would be in the queue.
        first = questions[0]
        changes = {"when": None, "required": first.required or first.type not in ("scores", "multi")}
        self.questions = [first.model_copy(update=changes), *questions[1:]]
        self.score_keys = leaf_keys([question for question in questions if question.type == "scores"])

    @cached_property
    def answers(self) -> dict[str, Values]:
        """By rater's letter."""
        raters = self.case.raters
        labels = Label.objects.filter(
            annotation__in=[rater.annotation for rater in raters],
            turn=self.case.dispute.turn,
            question__in=self.keys,
        )
        given: dict[int, dict[str, Any]] = defaultdict(dict)
        for pk, key, text in labels.order_by("pk").values_list("annotation", "question", "value"):
            given[pk][key] = orjson.loads(text)
        return {rater.letter: given[rater.annotation.pk] for rater in raters}

    def given(self, key: str) -> list[Any]:
        return [values[key] for values in self.answers.values() if key in values]

    @cached_property
    def disputes(self) -> dict[str, Dispute]:
        own = self.case.dispute
        rows = Dispute.objects.filter(item=own.item_id, turn=own.turn, question__in=self.keys)
        return {row.question: row for row in rows.select_related("batch")}

    @cached_property
    def decisions(self) -> list[Decision]:
        rows = Decision.objects.filter(dispute__in=self.disputes.values(), is_current=True)
        return list(rows.select_related("dispute").order_by("pk"))

    @cached_property
    def known(self) -> Values:
        """What is decided, or else unanimous, of the questions that are asked."""
        given = {key: self.given(key) for key in self.keys}
        known = {key: each[0] for key, each in given.items() if each and each.count(each[0]) == len(each)}
        records = read_records(self.decisions, self.case.scheme.leaves)
        known |= {decision.dispute.question: records[decision.pk].value for decision in self.decisions}
        known = {key: value for key, value in known.items() if value is not None}
        return {key: known[key] for key in self.asked(known) if key in known}

    @cached_property
    def version(self) -> str:
        decisions = [decision.pk for decision in self.decisions]
        return digest(self.case.batch, self.case.version, self.answers, decisions)

    def asked(self, values: Values) -> list[str]:
        return leaf_keys([q for q in self.questions if q.when is None or q.when.holds(dict(values))])

    def checked(self, values: Values) -> Values:
        """In their stored form, if a rater could have submitted them."""
        case, turn = self.case, self.case.dispute.turn
        checked = check_answers(
            Scheme.model_construct(key=case.scheme.key, title=case.scheme.title, questions=self.questions),
            case.turns,
            [{"turn": turn, "question": key, "value": value} for key, value in values.items()],
            personas=case.conversation["personas"],
            options=case.batch.options,
            places=[turn],
        )
        questions = {question.key: question for question in case.scheme.walk()}
        faults = []
        for problem in checked.problems:
            question = questions.get(problem.question)
            is_all_zero = question and question.type == "scores" and problem.kind == "missing"
            fault = _("needs at least one score above 0") if is_all_zero else problem.message
            faults.append(f"{question.title if question else problem.question}: {fault}.")
        if faults:
            raise ValueRefused(" ".join(faults))
        return {answer["question"]: answer["value"] for answer in checked.answers}

    def to_decide(self, values: Values) -> Values:
        """Where the raters all gave that answer anyway, their consensus stays."""
        return {
            key: values.get(key)
            for key in self.asked(values)
            if key in self.disputes or any(each != values.get(key) for each in self.given(key) or [None])
        }

    def to_mark_ambiguous(self) -> list[str]:
        """The first question alone where that is what is in doubt, since the rest hang on it."""
        states = (DisputeState.OPEN, DisputeState.SETTLED)
        live = [key for key in self.keys if key in self.disputes and self.disputes[key].state in states]
        first = self.questions[0].key
        if first in live and (first == self.case.question.key or self.disputes[first].state == states[0]):
            return [first]
        return [key for key in live if key != first]

    def refuse_all_zero(self, key: str, value: Any) -> None:
        """For a decision on one score alone."""
        values = {**self.known, key: value}
        for question in self.questions:
            keys = leaf_keys([question])
            is_required_scores = question.type == "scores" and question.required and key in keys
            if is_required_scores and all(values.get(each) == 0 for each in keys):
                words = _("That would leave every score of “%s” at 0. At least one must be above 0.")
                raise ValueRefused(words % question.title)

    def in_lines(self, values: Values) -> list[str]:
        """Without the scores that were not picked."""
        leaves = self.case.scheme.leaves
        return [
            f"{leaves[key].title}: {value if key in self.score_keys else leaves[key].describe(value)}"
            for key in self.keys
            if (value := values.get(key)) is not None and (value != 0 or key not in self.score_keys)
        ]
