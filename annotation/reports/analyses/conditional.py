"""What an answer weighs where only some of a turn's raters were asked its question."""

import numpy as np

from annotation.reports.codes import Array, joined, numbered, size_of
from annotation.reports.corpus import Corpus
from annotation.schemes.engine.questions import Condition, Question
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


def _condition(corpus: Corpus, question: Question) -> Condition | None:
    """A score is asked under the condition of the question that it is a part of."""
    wholes = (q for scheme in corpus.schemes for q in scheme.questions if q.type == "scores")
    return next((q.when for q in wholes if any(p.key == question.key for p in q.questions)), question.when)
