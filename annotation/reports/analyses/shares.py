"""How often each answer was given, the means of scales, and how both change along a conversation."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from annotation.reports.analyses.coverage import left_out, sizes, units_in
from annotation.reports.analyses.dissatisfaction_data import shapes_in
from annotation.reports.analyses.findings import raters_note
from annotation.reports.analyses.tallies import Counted, by_group, countable, mean_cell, share_cells
from annotation.reports.answers import Answers
from annotation.reports.codes import (
    joined,
    unplaced,
)
from annotation.reports.corpus import Corpus
from annotation.reports.document import Cell, Column, Condition, Row, Section, Table, Where
from annotation.schemes.engine import Question

Stretch = tuple[int, int | None]
# Later turns are fewer, so they are pooled more widely.
STRETCHES: tuple[Stretch, ...] = ((0, 1), (1, 2), (2, 3), (3, 5), (5, 10), (10, 20), (20, None))
MAX_LINES = 6
MAX_OPEN_SCALES = 4
_UNITS = {"conversation": "conversations", "person": "people"}
_ASKED_OF_SOME = "Where only some of its raters were asked, a turn weighs their share of the votes."


def count_labels(corpus: Corpus) -> dict[str, dict[str, int]]:
    """By question, then by value. Every rater's answer counts, and a value never given is not listed."""
    labels: dict[str, dict[str, int]] = {}
    for counted in countable(corpus):
        tally = counted.tally(corpus.answers[counted.asked.key])
        key = counted.question.key
        if counted.parent and (key in labels or key in corpus.answers):
            key = f"{counted.parent.key}.{key}"
        labels[key] = {_as_key(value): tally[value] for value in counted.question.values if tally[value]}
    for key, answers_given in corpus.answers.items():
        if corpus.questions[key].type == "alternative":
            named = Counter[str]()
            for each, count in answers_given.tally():
                if each == "tie" or type(each) is int:
                    named[_as_key(each)] += count
            labels[key] = dict(sorted(named.items()))
    return labels


def _as_key(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def label_shares(corpus: Corpus) -> list[Section]:
    tables = [*(_shares(corpus, counted) for counted in countable(corpus)), *_means(corpus)]
    summary = (
        "Intervals are 95%, from resampling whole contributors or, where none is known, conversations. "
        "A figure from fewer than five has none, and neither has a mean of equal values."
    )
    return [Section(key="labels", title="Labels", summary=summary, tables=tables)] if tables else []


def _is_folded(corpus: Corpus, question: Question) -> bool:
    """Two charts for each of many scales would bury the findings. Their means stay in view."""
    scales = sum(corpus.questions[key].type == "scale" for key in corpus.answers)
    return question.type == "scale" and scales > MAX_OPEN_SCALES


def _where(counted: Counted, group: str, positions: Stretch | None, value: Any) -> Where:
    return Where(conditions=[counted.condition(value)], group=group, positions=positions)


def _answered(question: Question, group: str, positions: Stretch | None = None) -> Where | None:
    if question.about == "person":
        return None
    return Where(conditions=[Condition(question=question.key, value=None)], group=group, positions=positions)


def _shares(corpus: Corpus, counted: Counted) -> Table:
    question, given = counted.question, by_group(corpus, counted.asked)
    answers = {group: each.take(each.each(counted.is_in)) for group, each in given.items()}
    # A derived value has no name in its scheme.
    names = next((shape.themes for shape in shapes_in(corpus) if shape.theme == question), {})
    values = question.values
    columns = [
        share_cells(answers[g], counted, values, partial(_where, counted, g, None), corpus)
        for g in corpus.groups
    ]
    units = _UNITS.get(counted.asked.about, "turns")
    note = f"The share labelled so, errors included, of the {units} with an answer."
    if counted.parent or question.type == "multi":
        note += " One can have several, so the shares need not add up to 100%."
    if counted.asked.when and corpus.has_several_raters:
        note += f" {_ASKED_OF_SOME}"
    return Table(
        key=f"shares-{counted.key}",
        title=counted.title,
        row_title="Answer",
        columns=[Column(title=group, kind="share") for group in corpus.groups],
        rows=[
            Row(title=names.get(value) or question.describe(value), cells=cells)
            for value, *cells in zip(values, *columns, strict=True)
        ],
        chart="bars",
        is_folded=_is_folded(corpus, question),
        note=f"{note} {raters_note(corpus, answers.values())}",
        coverage=_part_coverage(corpus, counted, answers),
    )


def _part_coverage(corpus: Corpus, counted: Counted, answers: dict[str, Answers]) -> str:
    """Empty where the table rests on every answer to its question, and so has that question's coverage."""
    kept, about = answers.values(), counted.asked.about
    if sum(map(len, kept)) == len(corpus.answers[counted.asked.key]):
        return ""
    why = "with no entry that answers this part"
    if about == "person":
        people = joined([each.conversation for each in kept])
        return f"{sizes(corpus, people, 'people')} Those {why} are left out."
    answered = unplaced(joined([each.places() for each in kept]))[0]
    counts = sizes(corpus, answered, _UNITS.get(about, "turns"))
    return f"{counts} {left_out((units_in(corpus, about) - len(answered), why))}"


def _means(corpus: Corpus) -> Iterator[Table]:
    """A table for each range, so that no chart mixes scales."""
    tables: dict[str, Table] = {}
    conditional: set[str] = set()
    behind: dict[str, list[Answers]] = defaultdict(list)
    for key, question in corpus.questions.items():
        if key not in corpus.answers or question.type not in ("scale", "number"):
            continue
        if question.type == "scale":
            name, title = (
                f"means-{question.min}-to-{question.max}",
                f"Means, from {question.min} to {question.max}",
            )
        else:
            name, title = f"mean-{Counted(question).key}", f"{question.title}: mean"
        columns = [Column(title=group) for group in corpus.groups]
        empty = Table(key=name, title=title, row_title="Question", columns=columns, rows=[], chart="bars")
        answers = by_group(corpus, question)
        cells = [mean_cell(answers[group], _answered(question, group), corpus) for group in corpus.groups]
        tables.setdefault(name, empty).rows.append(Row(title=question.title, cells=cells))
        behind[name] += answers.values()
        if question.when:
            conditional.add(name)
    for name, table in tables.items():
        table.note = raters_note(corpus, behind[name])
        if name in conditional and corpus.has_several_raters:
            table.note = f"{_ASKED_OF_SOME} {table.note}"
        yield table


def along_conversations(corpus: Corpus) -> list[Section]:
    tables = [
        table
        for counted in countable(corpus)
        if counted.parent is None and counted.question.is_about_turns
        for table in _along(corpus, counted)
        if len(table.rows) > 1
    ]
    summary = (
        "Turns are numbered among those of the same role. Only long conversations reach the later ones, so a "
        "change may come from which conversations go on."
    )
    return (
        [Section(key="along", title="Along a conversation", summary=summary, tables=tables)] if tables else []
    )


def _along(corpus: Corpus, counted: Counted) -> Iterator[Table]:
    question, answers = counted.question, by_group(corpus, counted.question)
    cut = {group: _by_stretch(corpus, answers[group]) for group in corpus.groups}

    def table(
        key: str, title: str, groups: list[str], columns: list[Column], cells: dict[Stretch, list[Cell]]
    ) -> Table:
        rows = [Row(title=_name(stretch), cells=each) for stretch, each in cells.items()]
        return Table(
            key=key,
            title=title,
            row_title="Turn",
            columns=columns,
            rows=rows,
            chart="lines",
            is_folded=_is_folded(corpus, question),
            note=raters_note(corpus, (found for group in groups for found in cut[group].values())),
        )

    def one_figure(group: str, stretch: Stretch) -> Cell:
        if question.type == "scale":
            return mean_cell(cut[group][stretch], _answered(question, group, stretch), corpus)
        return share_cells(
            cut[group][stretch], counted, [True], partial(_where, counted, group, stretch), corpus
        )[0]

    if question.type in ("scale", "boolean"):
        is_scale = question.type == "scale"
        reached = [stretch for stretch in STRETCHES if any(each[stretch] for each in cut.values())]
        yield table(
            f"along-{counted.key}",
            f"{question.title}: {'mean' if is_scale else 'share of yes'} by turn",
            corpus.groups,
            [Column(title=group, kind="number" if is_scale else "share") for group in corpus.groups],
            {stretch: [one_figure(group, stretch) for group in corpus.groups] for stretch in reached},
        )
        return
    tally = counted.tally(corpus.answers[question.key])
    values = [value for value, _count in tally.most_common(MAX_LINES)]
    for number, group in enumerate(corpus.groups if values else [], 1):
        made = table(
            f"along{number}-{counted.key}",
            f"{question.title} by turn" + (f": {group}" if corpus.split else ""),
            [group],
            [Column(title=question.describe(value), kind="share") for value in values],
            {
                stretch: share_cells(found, counted, values, partial(_where, counted, group, stretch), corpus)
                for stretch, found in cut[group].items()
                if found
            },
        )
        if len(tally) > MAX_LINES:
            made.note = f"The {MAX_LINES} commonest answers. {made.note}"
        yield made


def _by_stretch(corpus: Corpus, answers: Answers) -> dict[Stretch, Answers]:
    rows = corpus.columns.turn_rows(answers.conversation, answers.turn)
    positions = np.append(corpus.columns.turns.position, np.int8(-1))[rows]
    return {
        (start, end): answers.take((positions >= start) & (end is None or positions < end))
        for start, end in STRETCHES
    }


def _name(stretch: Stretch) -> str:
    start, end = stretch
    return f"{start + 1}+" if end is None else str(end) if end == start + 1 else f"{start + 1}–{end}"
