"""Whether the answers to each question differ between the groups of a split."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from annotation.reports.analyses.findings import on_scale, section_of
from annotation.reports.analyses.significance import Sample, chi_square, kruskal_wallis, mann_whitney
from annotation.reports.analyses.significance_tables import Comparison, comparisons_table
from annotation.reports.analyses.tallies import weights_of
from annotation.reports.codes import (
    distinct,
    narrow,
)
from annotation.reports.corpus import Corpus
from annotation.reports.document import Condition, Section, Where
from annotation.schemes.engine import Question


def analyse(corpus: Corpus) -> list[Section]:
    if len(corpus.groups) < 2:
        return []
    table = comparisons_table(
        "differences-tests",
        f"Do answers differ by {corpus.split}?",
        (each for question in corpus.questions.values() for each in _comparisons(corpus, question)),
        "Choices are compared by their shares, and scales by their ranks. A turn counts once, divided "
        "among its raters. "
        "A rank-biserial r above 0 means higher scores in the group named first.",
    )
    return section_of("differences", "Differences between groups", "", [table])


def _comparisons(corpus: Corpus, question: Question) -> Iterator[Comparison]:
    answers, values = corpus.answers_to(question.key), question.values
    if not values or not answers:
        return
    chats, weights = corpus.columns, weights_of(corpus, question)
    rows = narrow(chats.rows(answers.conversation))

    def sample(code: Callable[[Any], int]) -> Sample:
        """An answer whose code is -1 is left out."""
        codes = answers.each(code, np.int32)
        kept = codes >= 0
        own = rows[kept]
        return Sample(
            chats.group[own], narrow(codes[kept]), chats.cluster[own], weights[kept], chats.raters.take(own)
        )

    where = Where(conditions=[Condition(question=question.key, one_of=list(values))])
    if question.type == "multi":
        for value in values:
            ticked = Where(conditions=[Condition(question=question.key, value=value)])
            result = chi_square(sample(partial(_is_ticked, value)))
            yield Comparison(f"{question.title}: {question.describe(value)}", result, ticked)
    elif question.type == "scale":
        given = sample(lambda each: -1 if on_scale(question, each) is None else each - question.min)
        if len(present := distinct(given.groups).tolist()) == 2:
            first, second = (corpus.groups[at] for at in present)
            yield Comparison(
                f"{question.title}: {first} against {second}", mann_whitney(given, present[0]), where
            )
        else:
            yield Comparison(question.title, kruskal_wallis(given), where)
    else:
        result = chi_square(sample(lambda each: values.index(each) if each in values else -1))
        yield Comparison(question.title, result, where)


def _is_ticked(value: Any, answer: Any) -> int:
    return value in answer if isinstance(answer, list) else -1
