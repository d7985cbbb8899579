"""Win rates, from questions that pick the best of a turn's replies."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from annotation.reports.analyses import coverage
from annotation.reports.analyses.findings import clusters_of, count_cell, raters_of, section_of, total
from annotation.reports.analyses.intervals import share
from annotation.reports.analyses.role_play_cast import UNKNOWN, contenders_of, largest
from annotation.reports.answers import Answer
from annotation.reports.conversations import Turn
from annotation.reports.corpus import Corpus
from annotation.reports.document import Cell, Column, Condition, Row, Section, Table, Where
from annotation.schemes.engine import Question
from annotation.schemes.engine.questions import TIE
from datasets.formats.alternatives import count_unprobed, reply_numbers

_NOTE = (
    "The best reply beats each other reply to its turn, and those are not compared with each other. "
    "A tie is half a win for every reply. 50% is even. A turn's raters share it, unless it was adjudicated."
)

# An answer, and the model behind each reply that it chose among, by the reply's number.
Contest = tuple[Answer, dict[int, str]]


class Match(NamedTuple):
    conversation: int
    turn: int | None
    weight: float
    # 1 for a win, 0.5 for a tie and 0 for a loss.
    points: float
    annotator: str


def win_sections(corpus: Corpus) -> list[Section]:
    sections = []
    for question in corpus.questions.values():
        if question.type == "alternative" and (contests := list(_contests(corpus, question))):
            picks = [TIE, *range(max(max(models) + 1 for _, models in contests))]
            judged = Condition(question=question.key, one_of=picks)
            compared = [contest for contest in contests if _compares_models(*contest)]
            tables = [
                *coverage.covering(
                    _by_model(corpus, question, contests, judged), _coverage(corpus, contests, compared)
                ),
                *coverage.covering(
                    _shown_reply(corpus, question, contests, judged), _coverage(corpus, contests, contests)
                ),
            ]
            tables = coverage.noting_raters(tables, corpus, [[answer for answer, _ in contests]])
            summary = f"Turns judged: {round(total(answer for answer, _ in contests)):,}."
            sections += section_of(f"wins-{question.key}", f"Win rates: {question.title}", summary, tables)
    return sections


def _contests(corpus: Corpus, question: Question) -> Iterator[Contest]:
    for answer in corpus.answers_to(question.key):
        turn = corpus.turn_at(answer.conversation, answer.turn)
        if turn is None or len(numbers := _candidates(turn)) < 2:
            continue
        if answer.value == TIE or (type(answer.value) is int and answer.value in numbers):
            models = contenders_of(corpus.conversations[answer.conversation], turn)
            yield answer, {number: models[number] for number in numbers}


def _candidates(turn: Turn) -> list[int]:
    """A probe's replies, and edited prompts, were never among them."""
    return [0, *reply_numbers(turn.role, turn.alternatives[: count_unprobed(turn.alternatives)])]


def _compares_models(answer: Answer, models: dict[int, str]) -> bool:
    return any(_are_rivals(models[own], models[other]) for own, other, _ in _matches(answer, models))


def _are_rivals(one: str, other: str) -> bool:
    return one != other and UNKNOWN not in (one, other)


def _coverage(corpus: Corpus, contests: list[Contest], counted: list[Contest]) -> str:
    judged, places = ({answer[:2] for answer, _ in each} for each in (contests, counted))
    turns = (turn for each in corpus.conversations.values() for turn in each.turns)
    offered = sum(len(_candidates(turn)) > 1 for turn in turns)
    left_out = coverage.left_out(
        (offered - len(judged), "with no answer"),
        (len(judged) - len(places), "that set no two known models against each other"),
    )
    return f"{coverage.sizes(corpus, (pk for pk, _turn in places), 'turns with alternatives')} {left_out}"


def _matches(answer: Answer, replies: Collection[int]) -> Iterator[tuple[int, int, Match]]:
    """Each pair that the answer decides, from both sides."""
    for own in replies:
        for other in replies:
            if own != other and answer.value in (TIE, own, other):
                points = 0.5 if answer.value == TIE else float(answer.value == own)
                yield (
                    own,
                    other,
                    Match(answer.conversation, answer.turn, answer.weight, points, answer.annotator),
                )


def _rate(corpus: Corpus, matches: list[Match], where: Where) -> Cell:
    if not matches:
        return Cell(value=None)
    conversations, _turns, weights, points, _annotators = zip(*matches, strict=True)
    value, interval = share(clusters_of(corpus, conversations), points, weights, raters_of(corpus, matches))
    # Of turns, as the table's n is. One with three replies has several matches.
    return Cell(value=value, interval=interval, count=len({match[:2] for match in matches}), where=where)


def _by_model(corpus: Corpus, question: Question, contests: list[Contest], judged: Condition) -> list[Table]:
    pairs: dict[tuple[str, str], list[Match]] = defaultdict(list)
    played: dict[str, list[Match]] = defaultdict(list)
    for answer, models in contests:
        for own, other, match in _matches(answer, models):
            if _are_rivals(models[own], models[other]):
                pairs[models[own], models[other]].append(match)
                played[models[own]].append(match)
    names, left_out = largest(Counter({name: len(matches) for name, matches in played.items()}))

    def where(*models: str) -> Where:
        return Where(conditions=[judged], contenders=list(models))

    rates = [Row(title=name, cells=[_rate(corpus, played[name], where(name))]) for name in names]
    return [
        Table(
            key=f"wins-{question.key}-by-model",
            title="Win rate by model",
            row_title="Model",
            columns=[Column(title="Win rate", kind="share")],
            rows=sorted(rates, key=lambda row: -float(row.cells[0].value or 0)),
            chart="bars",
            note=f"{_NOTE} Only replies from different, known models are compared, and a rate depends on "
            f"which models were met.{left_out}",
        ),
        Table(
            key=f"wins-{question.key}-head-to-head",
            title="Head to head",
            row_title="Model",
            columns=[Column(title=name, kind="share") for name in names],
            rows=[
                Row(title=a, cells=[_rate(corpus, pairs[a, b], where(a, b)) for b in names]) for a in names
            ],
            chart="heat",
            note="The win rate of the row's model against the column's.",
        ),
    ]


def _shown_reply(
    corpus: Corpus, question: Question, contests: list[Contest], judged: Condition
) -> list[Table]:
    rates, counts = [], []
    outcomes = ([0], [TIE], [pick for pick in judged.one_of if pick not in (0, TIE)])
    for group in corpus.groups:
        own = [contest for contest in contests if corpus.group_of(contest[0].conversation) == group]
        matches = [m for answer, models in own for reply, _, m in _matches(answer, models) if reply == 0]
        rates.append(
            Row(title=group, cells=[_rate(corpus, matches, Where(conditions=[judged], group=group))])
        )
        cells = [
            count_cell(
                (answer for answer, _ in own if answer.value in picks),
                Where(conditions=[Condition(question=question.key, one_of=picks)], group=group),
            )
            for picks in outcomes
        ]
        counts.append(Row(title=group, cells=cells))
    return [
        Table(
            key=f"wins-{question.key}-shown",
            title="Win rate of the reply in the conversation, against its alternatives",
            row_title=corpus.split,
            columns=[Column(title="Win rate", kind="share")],
            rows=rates,
            chart="bars",
            note=_NOTE,
        ),
        Table(
            key=f"wins-{question.key}-outcomes",
            title="Which reply was best",
            row_title=corpus.split,
            columns=[
                Column(title=t, kind="count")
                for t in ("The one in the conversation", "A tie", "An alternative")
            ],
            rows=counts,
            chart="bars",
        ),
    ]
