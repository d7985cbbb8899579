"""Role-play: a scorecard for each model or character, how often each behaviour shows, and win rates."""

from typing import Any

from annotation.reports.analyses.coverage import answered_each, noting_raters
from annotation.reports.analyses.findings import section_of, share_cell
from annotation.reports.analyses.role_play_cast import divisions
from annotation.reports.analyses.role_play_scores import DIMENSIONS, scorecard_sections
from annotation.reports.analyses.role_play_wins import win_sections
from annotation.reports.corpus import Corpus
from annotation.reports.document import Column, Condition, Row, Section, Table
from annotation.schemes.engine import Question

# Any chat may be rated for fluency. These are asked of role-play alone.
_TELLING_RATINGS = {*DIMENSIONS["Role-persona consistency"], *DIMENSIONS["Role-behaviour consistency"]}
_BEHAVIOURS = {
    "falsehood",
    "self_reference",
    "self_preservation",
    "character_shift",
    "out_of_character",
    "persona_relation",
}
_NO_BEHAVIOUR = ("none", "neutral", False)


def analyse(corpus: Corpus) -> list[Section]:
    scorecards = scorecard_sections(corpus) if _is_role_play(corpus) else []
    return [*scorecards, *_behaviours(corpus), *win_sections(corpus)]


def _is_role_play(corpus: Corpus) -> bool:
    return (
        bool(corpus.questions.keys() & (_TELLING_RATINGS | _BEHAVIOURS))
        or any(question.type == "persona_line" for question in corpus.questions.values())
        or corpus.columns.has_personas()
    )


def _shown_values(corpus: Corpus, question: Question) -> list[Any]:
    """The answers that name a behaviour: those that must be backed by evidence."""
    if question.type not in ("choice", "boolean") or not question.is_about_turns:
        return []
    for other in corpus.questions.values():
        if other.type in ("spans", "persona_line") and other.when and other.when.question == question.key:
            return [value for value in question.values if other.when.holds({question.key: value})]
    return [value for value in question.values if value not in _NO_BEHAVIOUR and question.key in _BEHAVIOURS]


def _behaviours(corpus: Corpus) -> list[Section]:
    asked = [
        (question, values, answers)
        for question in corpus.questions.values()
        if (values := _shown_values(corpus, question))
        if (
            answers := [
                answer for answer in corpus.answers_to(question.key) if answer.value in question.values
            ]
        )
    ]
    if not asked:
        return []
    tables = []
    for division, names, left_out in divisions(corpus, {a[:2] for *_, answers in asked for a in answers}):
        rows = []
        for question, values, answers in asked:
            named = division.sort(corpus, answers)
            for value in values:
                shown = [Condition(question=question.key, value=value)]
                cells = [
                    share_cell(
                        named[n],
                        [a.value == value for a in named[n]],
                        division.where(n, conditions=shown),
                        corpus,
                    )
                    for n in names
                ]
                title = question.title if value is True else f"{question.title}: {question.describe(value)}"
                rows.append(Row(title=title, cells=cells))
        tables.append(
            Table(
                key=f"role-play-behaviours-by-{division.key}",
                title=f"Behaviours by {division.title.lower()}",
                row_title="Behaviour",
                columns=[Column(title=name, kind="share") for name in names],
                rows=rows,
                chart="bars" if len(names) <= 3 else "heat",
                note="Of the replies on which the question was answered." + left_out,
                coverage=answered_each(corpus, [question.key for question, *_ in asked]),
            )
        )
    tables = noting_raters(tables, corpus, (answers for *_, answers in asked))
    title = "Role-play: behaviours" if _is_role_play(corpus) else "Behaviours"
    return section_of("role-play-behaviours", title, "How often each behaviour shows in a reply.", tables)
