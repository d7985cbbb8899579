"""One source of labels set against another, on the turns that both answered."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import permutations, product
from typing import Any, NamedTuple

from annotation.reports.analyses.coverage import by_title, left_out, noting_raters
from annotation.reports.analyses.findings import share_cell
from annotation.reports.analyses.tallies import Counted, countable, mean_cell, share_cells
from annotation.reports.answers import Answer
from annotation.reports.corpus import Corpus
from annotation.reports.document import Cell, Column, Row, Table

Place = tuple[int, int | None]


class Side(NamedTuple):
    title: str
    corpus: Corpus


class Both(NamedTuple):
    """A question's answers from each side, by place, at the places where both have one."""

    counted: Counted
    first: dict[Place, list[Answer]]
    second: dict[Place, list[Answer]]
    # Places where only one has.
    unmatched: int


def shared_questions(first: Corpus, second: Corpus) -> Iterator[Counted]:
    """Those that mean the same on both sides."""
    for counted in countable(first):
        question, other = counted.question, second.questions.get(counted.asked.key)
        is_asked = counted.parent is None and question.about != "person" and question.key in second.answers
        if is_asked and other and (other.type, other.values) == (question.type, question.values):
            yield counted


def compare(key: str, first: Side, second: Side) -> list[Table]:
    """The second side is the crowd, whose agreement among themselves is the yardstick."""
    met = [
        both
        for counted in shared_questions(first.corpus, second.corpus)
        if (both := _meet(counted, first.corpus, second.corpus)).first
    ]
    if not met:
        return []
    # Self-reports name contributors that the observers' side does not know.
    corpus = first.corpus
    tables = [_agreement(key, met, corpus, second.title)]
    scales = [both for both in met if both.counted.question.type == "scale"]
    if scales:
        tables.append(_means(key, scales, corpus, first.title, second.title))
    others = (both for both in met if both.counted.question.type != "scale")
    tables += [_shares(key, both, corpus, first.title, second.title) for both in others]
    return noting_raters(tables, corpus, (_flat(both.second) for both in met))


def _meet(counted: Counted, *corpora: Corpus) -> Both:
    sides: list[dict[Place, list[Answer]]] = [defaultdict(list), defaultdict(list)]
    for places, corpus in zip(sides, corpora, strict=True):
        for answer in corpus.answers[counted.question.key]:
            places[answer.conversation, answer.turn].append(answer)
    common = [place for place in sides[0] if place in sides[1]]
    first, second = ({place: side[place] for place in common} for side in sides)
    return Both(counted, first, second, sum(map(len, sides)) - 2 * len(common))


def _coverage(met: list[Both]) -> str:
    titles = defaultdict(list)
    for both in met:
        units = "Conversations" if both.counted.question.about == "conversation" else "Turns"
        rest = left_out((both.unmatched, "that only one source answered"))
        titles[f"{units}: n = {len(both.first):,}. {rest}"].append(both.counted.title)
    return by_title(titles)


def _flat(places: dict[Place, list[Answer]]) -> list[Answer]:
    return [answer for answers in places.values() for answer in answers]


def _key(value: Any) -> Any:
    return frozenset(value) if isinstance(value, list) else value


def _same(pairs: Iterable[Iterable[tuple[Answer, Answer]]], corpus: Corpus) -> Cell:
    """Takes each place's pairs, which share a weight of 1. A pair is put down to its second rater."""
    alike = [
        b._replace(value=_key(a.value) == _key(b.value), weight=1 / len(each))
        for each in map(list, pairs)
        for a, b in each
    ]
    cell = share_cell(alike, [each.value for each in alike], None, corpus)
    return Cell(value=cell.value, interval=cell.interval, count=cell.of or 0)


def _kappa(both: Both, observed: float, corpus: Corpus) -> Cell:
    """The interval is by the delta method: kappa is the mean of each answer's influence on it."""
    first, second = (defaultdict[Any, float](float) for _side in range(2))
    for tally, side in ((first, both.first), (second, both.second)):
        for answer in _flat(side):
            tally[_key(answer.value)] += answer.weight / len(side)
    chance = sum(share * second[value] for value, share in first.items())
    if chance > 1 - 1e-9:
        return Cell(value=None)
    kappa = (observed - chance) / (1 - chance)

    def influence(a: Any, b: Any) -> float:
        by_chance = (1 - kappa) * (second[a] + first[b] - 2 * chance)
        return kappa + (float(a == b) - observed - by_chance) / (1 - chance)

    influences = [
        b._replace(value=influence(_key(a.value), _key(b.value)), weight=a.weight * b.weight)
        for place in both.first
        for a, b in product(both.first[place], both.second[place])
    ]
    reach = mean_cell(influences, None, corpus).interval
    return Cell(value=kappa, interval=reach and (max(reach[0], -1), min(reach[1], 1)))


def _agreement(key: str, met: list[Both], corpus: Corpus, crowd: str) -> Table:
    rows = []
    for both in met:
        across = _same((product(both.first[at], both.second[at]) for at in both.first), corpus)
        among = _same((permutations(each, 2) for each in both.second.values()), corpus)
        kappa = _kappa(both, float(across.value or 0), corpus)
        cells = [Cell(value=len(both.first)), across, kappa, among]
        rows.append(Row(title=both.counted.title, cells=cells))
    return Table(
        key=f"{key}-agreement",
        title="Agreement",
        row_title="Question",
        columns=[
            Column(title="Turns", kind="count"),
            Column(title="Same answer", kind="share"),
            Column(title="Cohen's kappa"),
            Column(title=f"{crowd} among themselves", kind="share"),
        ],
        rows=rows,
        note="Only an equal answer counts, on a scale too. Kappa is not defined where all answers are alike. "
        "Ratings that were added on disagreement are not compared.",
        coverage=_coverage(met),
    )


def _means(key: str, scales: list[Both], corpus: Corpus, *titles: str) -> Table:
    rows = [
        Row(
            title=both.counted.title,
            cells=[mean_cell(_flat(side), None, corpus) for side in (both.first, both.second)],
        )
        for both in scales
    ]
    columns = [Column(title=title) for title in titles]
    return Table(
        key=f"{key}-means",
        title="Means",
        row_title="Question",
        columns=columns,
        rows=rows,
        coverage=_coverage(scales),
    )


def _shares(key: str, both: Both, corpus: Corpus, *titles: str) -> Table:
    counted = both.counted
    values = counted.question.values
    sides = [
        share_cells(_flat(side), counted, values, lambda value: None, corpus)
        for side in (both.first, both.second)
    ]
    return Table(
        key=f"{key}-shares-{counted.key}",
        title=f"{counted.title}, side by side",
        row_title="Answer",
        columns=[Column(title=title, kind="share") for title in titles],
        rows=[
            Row(title=counted.question.describe(value), cells=cells)
            for value, *cells in zip(values, *sides, strict=True)
        ],
        chart="bars",
        note="Of the turns that both answered.",
        coverage=_coverage([both]),
    )
