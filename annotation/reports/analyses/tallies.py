"""Answers into cells, with each turn counted once however many raters it had."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import fsum
from typing import Any

import numpy as np

from annotation.reports.analyses import intervals
from annotation.reports.analyses.findings import clusters_of, raters_of
from annotation.reports.answers import Answer, Answers
from annotation.reports.codes import Array, joined, numbered, size_of
from annotation.reports.corpus import Corpus
from annotation.reports.document import Cell, Condition, Where
from annotation.reports.label_fit import is_same
from annotation.schemes.engine import Question, questions
from common.factorizer import Factorizer


def weights_of(corpus: Corpus, question: Question) -> Array:
    """For each of its answers. If one of five raters met its condition, theirs is a fifth of the turn."""
    answers = corpus.answers_to(question.key)
    # Each answer about a person is of another person, even on one conversation.
    if question.about == "person":
        return np.ones(len(answers))
    when = _condition(corpus, question)
    key = when.question if when else question.source
    if key is None or key not in corpus.answers:
        return answers.weight
    parents = corpus.answers[key]
    meets = parents.each(lambda value: when is None or when.holds({key: value}))
    book, count = Factorizer(), len(answers)
    part = numbered(
        joined([answers.conversation, parents.conversation[meets]]),
        joined([answers.turn, parents.turn[meets]]),
        joined([answers.batches(book), parents.batches(book)[meets]]),
    )
    own, theirs = part[:count], part[count:]
    met = np.bincount(theirs, weights_of(corpus, corpus.questions[key])[meets], size_of(part))[own]
    # A file may give an answer without the one that it depends on.
    place = numbered(answers.conversation, answers.turn)
    is_unknown = np.bincount(place, np.bincount(theirs, minlength=size_of(part))[own] == 0)[place] > 0
    return np.where(is_unknown, answers.weight, met * answers.weight / np.bincount(own, answers.weight)[own])


def _condition(corpus: Corpus, question: Question) -> questions.Condition | None:
    """A score is asked under the condition of the question that it is a part of."""
    wholes = (q for scheme in corpus.schemes for q in scheme.questions if q.type == "scores")
    return next((q.when for q in wholes if any(p.key == question.key for p in q.questions)), question.when)


@dataclass(frozen=True)
class Counted:
    """A question whose answers can be counted. `parent` is the repeated group that it is a part of."""

    question: Question
    parent: Question | None = None

    @property
    def asked(self) -> Question:
        return self.parent or self.question

    @property
    def key(self) -> str:
        name = f"{self.parent.key}-{self.question.key}" if self.parent else self.question.key
        return (
            name
            if re.fullmatch(r"[\w-]+", name, re.ASCII)
            else hashlib.sha256(name.encode()).hexdigest()[:12]
        )

    @property
    def title(self) -> str:
        return f"{self.parent.title}: {self.question.title}" if self.parent else self.question.title

    def values_in(self, answer: Any) -> list[Any]:
        """The listed values that an answer holds. A group's entries can repeat one."""
        if self.parent is None:
            return list(dict.fromkeys(answer)) if self.question.type == "multi" else [answer]
        given = (entry.get(self.question.key) for entry in answer)
        flat = [each for value in given for each in (value if isinstance(value, list) else [value])]
        return [value for each in flat for value in self.question.values if is_same(each, value)]

    def tally(self, answers: Answers) -> Counter[Any]:
        found = Counter[Any]()
        for answer, count in answers.tally():
            for value in self.values_in(answer):
                found[value] += count
        return found

    def is_in(self, answer: Any) -> bool:
        """A part of a group may be optional, or asked of only some entries."""
        return self.parent is None or any(entry.get(self.question.key) is not None for entry in answer)

    def condition(self, value: Any, offset: int = 0) -> Condition:
        wanted = {self.question.key: value} if self.parent else value
        return Condition(question=self.asked.key, value=wanted, offset=offset)


def countable(corpus: Corpus) -> Iterator[Counted]:
    for key, question in corpus.questions.items():
        if key in corpus.answers:
            if question.is_countable:
                yield Counted(question)
            elif question.type == "group":
                yield from (Counted(part, question) for part in question.questions if part.is_countable)


def by_group(corpus: Corpus, question: Question) -> dict[str, Answers]:
    answers = replace(corpus.answers_to(question.key), weights=weights_of(corpus, question))
    groups = corpus.columns.group[corpus.columns.rows(answers.conversation)]
    return {group: answers.take(groups == at) for at, group in enumerate(corpus.groups)}


def share_cells(
    answers: Answers | Sequence[Answer],
    counted: Counted,
    values: Sequence[Any],
    where: Callable[[Any], Where | None],
    corpus: Corpus,
) -> list[Cell]:
    """`count` is of the turns on which anybody gave the value. With several raters it has no `of`."""
    answers, is_personal = Answers.weighed(answers), counted.asked.about == "person"

    def held(answer: Any) -> list[bool]:
        given = counted.values_in(answer)
        return [value in given for value in values]

    hits, weights = answers.each(held).reshape(len(answers), len(values)), answers.weight
    estimates = intervals.shares(
        clusters_of(corpus, answers.conversation), hits, weights, raters_of(corpus, answers)
    )
    unit = np.arange(len(answers)) if is_personal else numbered(answers.conversation, answers.turn)
    counts = [int(np.count_nonzero(np.bincount(unit[column]))) for column in hits.T]
    of = len(answers) if (weights == 1).all() else None
    return [
        Cell(
            value=share,
            interval=interval,
            count=found,
            of=of,
            n=None if of is not None else _whole(weights),
            where=None if is_personal else where(value),
        )
        for value, (share, interval), found in zip(values, estimates, counts, strict=True)
    ]


def mean_cell(answers: Answers | Sequence[Answer], where: Where | None, corpus: Corpus) -> Cell:
    answers = Answers.weighed(answers)
    value, interval = intervals.mean(
        clusters_of(corpus, answers.conversation),
        answers.each(float, float),
        answers.weight,
        raters_of(corpus, answers),
    )
    return Cell(value=value, interval=interval, count=_whole(answers.weight), where=where)


def _whole(weights: Array) -> int:
    """Added without rounding errors, which would decide which way a half goes."""
    return round(fsum(weights.data))
