"""Label shares for a whole pool, from people's labels on a sample of it and a model's on all of it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from annotation.reports.analyses.prediction import FEWEST_SAMPLED, Totals, estimate
from annotation.reports.analyses.second_opinions import shared_questions
from annotation.reports.analyses.tallies import Counted
from annotation.reports.answers import Answers
from annotation.reports.codes import (
    is_among,
)
from annotation.reports.corpus import Corpus
from annotation.reports.document import Cell, Column, Row, Table

COLUMNS = ("People and model together", "People's sample alone", "The model alone")
# A run may fail on a few. Where it lacks more, the model's own column would be of other conversations.
LEAST_LABELLED = 0.95


def estimate_corpus(key: str, model: Corpus, people: Corpus, pool: set[int]) -> tuple[list[Table], list[str]]:
    """The tables, or why there are none. People's conversations were drawn at random from `pool`."""
    labelled, sample = _labelled(model) & pool, _labelled(people) & pool
    if not sample or sample == pool:
        return [], []
    if len(labelled) < LEAST_LABELLED * len(pool):
        return [], [
            f"Nothing is estimated beyond the sample, since the model labelled only {len(labelled):,} of the "
            f"{len(pool):,} conversations that it was drawn from."
        ]
    return list(_tables(key, model, people, pool)), []


def _tables(key: str, model: Corpus, people: Corpus, pool: set[int]) -> Iterator[Table]:
    # A conversation that the model missed stays in, and its sample corrects for that as for any error.
    corpus = sorted(pool)
    rows = {pk: row for row, pk in enumerate(corpus)}
    sample = {pk: row for row, pk in enumerate(sorted(_labelled(people) & pool))}
    sampled = np.array([rows[pk] for pk in sample])
    note = (
        f"For the {len(corpus):,} conversations that the sample was drawn from, and none added since. "
        f"People labelled {len(sample):,}, and the model {len(_labelled(model) & pool):,}."
    )
    too_few = f"Intervals, and the model's help, take at least {FEWEST_SAMPLED} conversations from people."
    for counted in shared_questions(model, people):
        question = counted.question
        is_share = question.type != "scale"
        lines = []
        for title, score in _figures(counted):
            theirs = _totals(people.answers[question.key], sample, score)
            its = _totals(model.answers[question.key], rows, score)
            found = [estimate(theirs, each, sampled, len(corpus), is_share=is_share) for each in (its, None)]
            alone = float(its.sums.sum() / its.turns.sum()) if its.turns.any() else None
            cells = [
                Cell(value=value, interval=interval, count=round(theirs.turns.sum()))
                for value, interval in found
            ]
            lines.append(Row(title=title, cells=[*cells, Cell(value=alone, count=round(its.turns.sum()))]))
        yield Table(
            key=f"{key}-estimate-{counted.key}",
            title=f"{counted.title} in the {len(corpus):,} conversations sampled from",
            row_title="Answer",
            columns=[Column(title=title, kind="share" if is_share else "number") for title in COLUMNS],
            rows=lines,
            chart="bars" if is_share else None,
            note=f"{note} The model alone has no interval, since more labels do not lessen its bias.",
            warnings=[too_few] if len(sample) < FEWEST_SAMPLED else [],
        )


def _labelled(corpus: Corpus) -> set[int]:
    return {pk for answers in corpus.answers.values() for pk in np.unique(answers.conversation).tolist()}


def _figures(counted: Counted) -> list[tuple[str, Callable[[Any], float]]]:
    def holds(value: Any) -> Callable[[Any], float]:
        return lambda answer: value in counted.values_in(answer)

    if counted.question.type == "scale":
        return [("Mean", float)]
    return [(counted.question.describe(value), holds(value)) for value in counted.question.values]


def _totals(answers: Answers, rows: dict[int, int], score: Callable[[Any], float]) -> Totals:
    ids = np.array(list(rows), int)
    own = answers.take(is_among(answers.conversation, ids))
    at = ids.searchsorted(own.conversation)
    return Totals(
        *(np.bincount(at, each, len(ids)) for each in (own.weight * own.each(score, float), own.weight))
    )
