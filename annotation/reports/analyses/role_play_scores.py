"""Role-play's ratings for each model or character, singly and averaged into dimensions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from annotation.reports.analyses.coverage import (
    Place,
    answered_each,
    by_title,
    left_out,
    noting_raters,
    sizes,
    units_in,
)
from annotation.reports.analyses.findings import cluster_of, mean_cell, on_scale, section_of
from annotation.reports.analyses.role_play_cast import SEVERAL, UNKNOWN, Division, divisions
from annotation.reports.analyses.significance import kruskal_wallis
from annotation.reports.analyses.significance_tables import Comparison, comparisons_table
from annotation.reports.answers import Answer
from annotation.reports.corpus import Corpus
from annotation.reports.document import Column, Condition, Row, Section, Table
from annotation.schemes.engine import Question

# Chen et al.'s four, with the keys that the `character` and `persona` schemes give their ratings.
DIMENSIONS = {
    "Conversation ability": ("fluency", "coherence", "consistency"),
    "Role-persona consistency": (
        "knowledge_exposure",
        "knowledge_accuracy",
        "knowledge_hallucination",
        "persona_consistency",
    ),
    "Role-behaviour consistency": ("behaviour", "speaking_style"),
    "Attractiveness": (
        "human_likeness",
        "communication_skill",
        "expression_diversity",
        "empathy",
        "engagement",
    ),
}
_RATINGS = {key for keys in DIMENSIONS.values() for key in keys}


class Score(NamedTuple):
    """A column: the mean of these questions, on what has them all. Each unit's answers weigh 1 together."""

    title: str
    questions: list[Question]
    answers: list[Answer]
    # Units that have some of the dimension's ratings, but not these.
    incomplete: int = 0


def scorecard_sections(corpus: Corpus) -> list[Section]:
    ratings = {
        question.key: Score(question.title, [question], answers)
        for question in corpus.questions.values()
        if (answers := _ratings(corpus, question))
    }
    dimensions = [
        _dimension(title, held)
        for title, keys in DIMENSIONS.items()
        if (held := [ratings[key] for key in keys if key in ratings])
    ]
    singly = list(ratings.values())
    parts = " ".join(f"{each.title}: {', '.join(q.title for q in each.questions)}." for each in dimensions)
    tables: list[Table | None] = []
    comparisons: list[Comparison] = []
    for division, names, cut in divisions(corpus, {a[:2] for each in singly for a in each.answers}):
        card = _table(corpus, "scorecard", division, names, dimensions)
        card.note = f"The mean of the same ratings in every row. {parts}{cut}"
        card.coverage = _coverage(corpus, dimensions)
        card.chart = "bars" if len(names) <= 8 else "heat"
        table = _table(corpus, "ratings", division, names, singly)
        table.note = f"The mean of each rating.{cut}"
        table.coverage = _coverage(corpus, singly)
        rated = division.sort(corpus, (answer for each in singly for answer in each.answers))
        tables += noting_raters([card if dimensions else None, table], corpus, (rated[n] for n in names))
        comparisons += _comparisons(corpus, division, names, dimensions or singly)
    note = f"{UNKNOWN} and {SEVERAL} are not compared."
    tables.append(comparisons_table("role-play-tests", "Do the scores differ?", comparisons, note))
    summary = "What was rated counts once, however many rated it. Higher is better in the built-in schemes."
    return section_of("role-play-scorecard", "Role-play: scorecard", summary, tables)


def _ratings(corpus: Corpus, question: Question) -> list[Answer]:
    """Of conversations and replies. A person's own fluency says nothing of the model."""
    if question.type != "scale" or question.about == "person":
        return []
    if question.about != "conversation" and question.key not in _RATINGS:
        return []
    return [
        answer
        for answer in corpus.answers_to(question.key)
        if on_scale(question, answer.value) is not None
        if (turn := corpus.turn_at(*answer[:2])) is None or turn.role == "assistant"
    ]


def _dimension(title: str, ratings: list[Score]) -> Score:
    """Of the sets of ratings that a unit has on one scale, takes the one that keeps the most answers."""
    given: dict[tuple[Place, int, int], list[int]] = defaultdict(list)
    for number, rating in enumerate(ratings):
        for place in dict.fromkeys(answer[:2] for answer in rating.answers):
            given[place, rating.questions[0].min, rating.questions[0].max].append(number)
    found = Counter(map(frozenset, given.values()))
    best = max(
        found,
        key=lambda some: (len(some) * sum(n for held, n in found.items() if some <= held), len(some)),
    )
    whole = {place for (place, *_scale), held in given.items() if best <= set(held)}
    kept = [ratings[number] for number in sorted(best)]
    return Score(
        title,
        [rating.questions[0] for rating in kept],
        [a._replace(weight=a.weight / len(kept)) for each in kept for a in each.answers if a[:2] in whole],
        len({place for place, *_scale in given} - whole),
    )


def _table(corpus: Corpus, kind: str, division: Division, names: list[str], scores: list[Score]) -> Table:
    rows = [Row(title=name, cells=[]) for name in names]
    for score in scores:
        named = division.sort(corpus, score.answers)
        rated = [Condition(question=each.key, one_of=list(each.values)) for each in score.questions]
        for row in rows:
            own, where = named[row.title], division.where(row.title, conditions=rated)
            row.cells.append(mean_cell(own, [answer.value for answer in own], where, corpus))
    return Table(
        key=f"role-play-{kind}-by-{division.key}",
        title=f"{kind.capitalize()} by {division.title.lower()}",
        row_title=division.title,
        columns=[Column(title=score.title) for score in scores],
        rows=rows,
        chart="heat",
    )


def _coverage(corpus: Corpus, scores: list[Score]) -> str:
    titles = defaultdict(list)
    for score in scores:
        places = {answer[:2] for answer in score.answers}
        is_whole_chat = score.questions[0].about == "conversation"
        rest = units_in(corpus, "conversation" if is_whole_chat else "assistant") - len(places)
        if len(score.questions) == 1 and not score.incomplete and score.questions[0].about != "turn":
            words = answered_each(corpus, [score.questions[0].key])
        else:
            lacking = min(score.incomplete, rest)
            units = "conversations" if is_whole_chat else "assistant turns"
            why = left_out((lacking, "without all of its ratings"), (rest - lacking, "with no answer"))
            words = f"{sizes(corpus, (pk for pk, _turn in places), units)} {why}"
        titles[words].append(score.title)
    return by_title(titles)


def _comparisons(
    corpus: Corpus, division: Division, names: list[str], scores: list[Score]
) -> Iterator[Comparison]:
    for score in scores:
        named = division.sort(corpus, score.answers)
        observations = [
            (name, round(value, 9), cluster_of(corpus, conversation))
            for name in names
            if name not in (UNKNOWN, SEVERAL)
            for (conversation, _turn), value in _by_unit(named[name]).items()
        ]
        yield Comparison(f"{score.title} by {division.title.lower()}", kruskal_wallis(observations))


def _by_unit(answers: list[Answer]) -> dict[Place, float]:
    means: dict[Place, float] = defaultdict(float)
    for answer in answers:
        means[answer[:2]] += answer.value * answer.weight
    return means
