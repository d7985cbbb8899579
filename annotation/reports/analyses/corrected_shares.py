"""Shares corrected for the errors that raters made on gold: Rogan and Gladen's, for any number of labels."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from annotation.reports.analyses import intervals
from annotation.reports.analyses.coverage import sizes
from annotation.reports.analyses.findings import clusters_of
from annotation.reports.analyses.tallies import Counted, by_group, countable
from annotation.reports.answers import Answers
from annotation.reports.codes import unplaced
from annotation.reports.corpus import Corpus
from annotation.reports.document import Cell, Column, Row, Section, Table

# For each right answer.
FEWEST_GOLD_CONVERSATIONS = 10
FEWEST_GOLD_ANSWERS = 50
# Sensitivity plus specificity less 1, or its like for more labels. The correction divides by it.
LEAST_SKILL = 0.3

_SUMMARY = (
    "The workers' raw answers, corrected for the errors that the same workers made on gold. This holds if "
    "the golds are right, and as hard as other turns with the same answer. Easy golds correct too little."
)


class GoldAnswer(NamedTuple):
    conversation: int
    annotator: str
    right: Any
    given: Any


class _Unsupported(Exception):
    """Its words say why there is no correction."""


def corrected_shares(corpus: Corpus, golds: Mapping[str, Sequence[GoldAnswer]]) -> list[Section]:
    """`corpus` has raw answers: a gold tests one rater, and says nothing of a consensus."""
    section = Section(key="corrected", title="Shares corrected by gold", summary=_SUMMARY)
    for counted in countable(corpus):
        if counted.parent is None and counted.question.type != "scale" and golds.get(counted.question.key):
            try:
                section.tables.append(_table(corpus, counted, golds[counted.question.key]))
            except _Unsupported as reason:
                section.warnings.append(f"{counted.title} is not corrected: {reason}.")
    if not section.tables:
        section.summary = "This report's shares are the shares labelled, with any errors of labelling."
    return [section] if section.tables or section.warnings else []


def _table(corpus: Corpus, counted: Counted, golds: Sequence[GoldAnswer]) -> Table:
    question, given = counted.question, corpus.answers[counted.question.key]
    if question.when:
        raise _Unsupported("it is asked under a condition, and errors also change where it is asked")
    loads = np.bincount(given.annotator, given.weight)
    work = {given.annotators[code]: loads[code] for code in np.flatnonzero(loads).tolist()}
    golds = [gold for gold in golds if gold.annotator in work]
    tested = Counter(gold.annotator for gold in golds)
    # A rater's errors weigh as much as their work does, however many golds they met.
    weights = np.array([work[gold.annotator] / tested[gold.annotator] for gold in golds])
    rows = []
    for labels, code in _codings(counted, corpus, golds):
        errors = _Errors(golds, weights, labels, code)
        columns = [errors.correct(corpus, answers) for answers in by_group(corpus, question).values()]
        shown = labels[:1] if question.type == "multi" else labels
        rows += [Row(title=label, cells=[each[at] for each in columns]) for at, label in enumerate(shown)]
    counts = sizes(corpus, unplaced(given.places())[0], "with an answer")
    return Table(
        key=f"corrected-{counted.key}",
        title=f"{counted.title}, corrected by gold",
        row_title="Answer",
        columns=[Column(title=group, kind="share") for group in corpus.groups],
        rows=rows,
        chart="bars",
        note="Intervals allow for chance in the sample and in the golds."
        + (" Raters are taken to err alike in every group." if corpus.split else ""),
        coverage=f"{counts} Corrected by {len(golds):,} answers to golds.",
    )


def _codings(
    counted: Counted, corpus: Corpus, golds: Sequence[GoldAnswer]
) -> Iterator[tuple[list[str], Any]]:
    """Labels that exclude each other, and a function from an answer to its place among them."""
    question = counted.question
    met = [
        *(value for value, _count in corpus.answers[question.key].tally()),
        *(each for gold in golds for each in (gold.right, gold.given)),
    ]
    used = {value for answer in met for value in counted.values_in(answer)}
    values = [value for value in question.values if value in used]
    if question.type != "multi":
        yield [question.describe(value) for value in values], values.index
        return
    for value in values:
        name = question.describe(value)
        yield [name, f"not {name}"], lambda answer, value=value: int(value not in answer)


class _Errors:
    """How often raters gave each label where each was right."""

    def __init__(
        self, golds: Sequence[GoldAnswer], weights: NDArray[Any], labels: list[str], code: Any
    ) -> None:
        self.code = code
        right, given = (np.array([code(gold[at]) for gold in golds], dtype=int) for at in (2, 3))
        conversations = np.array([gold.conversation for gold in golds])
        self.classes = [
            tuple(each[right == at] for each in (conversations, given, weights)) for at in range(len(labels))
        ]
        scarce = [
            label
            for label, (found, *_) in zip(labels, self.classes, strict=True)
            if len(found) < FEWEST_GOLD_ANSWERS or len(set(found)) < FEWEST_GOLD_CONVERSATIONS
        ]
        if scarce:
            raise _Unsupported(
                f"each answer needs golds in {FEWEST_GOLD_CONVERSATIONS} conversations, answered "
                f"{FEWEST_GOLD_ANSWERS} times in all, and there are fewer for {', '.join(scarce)}"
            )
        rates = np.array(
            [np.bincount(said, each, len(labels)) / each.sum() for _, said, each in self.classes]
        )
        if np.linalg.eigvals(rates).real.min() < LEAST_SKILL:
            raise _Unsupported("on gold, the raters did too little better than chance")
        # By the label given: what it counts towards each true share.
        self.worth = np.linalg.inv(rates)

    def correct(self, corpus: Corpus, answers: Answers) -> list[Cell]:
        """The variance is the delta method's: the sample's, and that of each answer's golds."""
        if not answers:
            return [Cell(value=None) for _ in self.worth]
        clusters, codes = clusters_of(corpus, answers.conversation), answers.each(self.code, np.int16)
        # A label at a time, since there may be millions of answers.
        each_label = [
            intervals.jackknife(clusters, worth[codes, None], answers.weight) for worth in self.worth.T
        ]
        means = np.concatenate([each.means for each in each_label])
        shares = means.clip(0, 1)
        if each_label[0].variances is None:
            return [Cell(value=float(share)) for share in shares]
        parts = [(np.ravel([np.asarray(each.variances) for each in each_label]), each_label[0].clusters - 1)]
        for share, (conversations, given, weights) in zip(shares, self.classes, strict=True):
            gold = intervals.jackknife(conversations.tolist(), self.worth[given], weights)
            parts.append((share**2 * np.asarray(gold.variances), gold.clusters - 1))
        cells = []
        for at, share in enumerate(shares):
            variance = sum(each[at] for each, _ in parts)
            doubt = sum(each[at] ** 2 / max(freedom, 1) for each, freedom in parts)
            reach = intervals.student(variance**2 / doubt) * variance**0.5 if doubt else 0
            low, high = max(means[at] - reach, 0), min(means[at] + reach, 1)
            cells.append(Cell(value=float(share), interval=(low, high) if low < high else None))
        return cells
