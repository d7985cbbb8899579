"""What the dissatisfaction and role-play analyses share: weighted tallies as cells, and clusters."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from typing import Any, Protocol

from annotation.reports.analyses import intervals
from annotation.reports.analyses.leniency import FEWEST_RATERS, can_compare
from annotation.reports.analyses.significance_clusters import Cluster
from annotation.reports.answers import Answers
from annotation.reports.codes import (
    Array,
    distinct,
)
from annotation.reports.corpus import Corpus
from annotation.reports.document import Cell, Section, Table, Where
from annotation.reports.panels import Panels
from annotation.schemes.engine import Question


class Weighted(Protocol):
    @property
    def conversation(self) -> int: ...

    @property
    def weight(self) -> float: ...


def total(items: Iterable[Weighted]) -> float | int:
    weight = round(sum(item.weight for item in items), 2)
    return int(weight) if weight == int(weight) else weight


def count_cell(items: Iterable[Weighted], where: Where | None) -> Cell:
    count = total(items)
    return Cell(value=count, where=where if count else None)


def share_cell(items: Sequence[Weighted], hits: Sequence[bool], where: Where | None, corpus: Corpus) -> Cell:
    if not items:
        return Cell(value=None)
    clusters = clusters_of(corpus, (item.conversation for item in items))
    value, interval = intervals.share(clusters, hits, [i.weight for i in items], raters_of(corpus, items))
    count = total(item for item, hit in zip(items, hits, strict=True) if hit)
    return Cell(
        value=value,
        interval=interval,
        count=round(count),
        of=round(total(items)),
        where=where if count else None,
    )


def mean_cell(
    items: Sequence[Weighted], values: Sequence[float], where: Where | None, corpus: Corpus
) -> Cell:
    if not items:
        return Cell(value=None)
    clusters = clusters_of(corpus, (item.conversation for item in items))
    value, interval = intervals.mean(clusters, values, [i.weight for i in items], raters_of(corpus, items))
    return Cell(value=value, interval=interval, count=round(total(items)), where=where)


def cluster_of(corpus: Corpus, conversation: int, weight: float = 1.0) -> Hashable:
    """For the tests in `significance`."""
    found = corpus.conversations[conversation]
    return Cluster(found.contributor or conversation, found.raters, weight)


def clusters_of(corpus: Corpus, conversations: Array | Iterable[int]) -> Array:
    """For `intervals`: a number for each one's contributor or, where none is known, for itself."""
    return corpus.columns.cluster[corpus.columns.rows(conversations)]


def raters_of(corpus: Corpus, items: Answers | Sequence[Weighted]) -> Panels:
    """For `intervals`: each one's `annotator` or, for a consensus, all who rated its conversation."""
    chats = corpus.columns
    if corpus.source == "consensus":
        ids = items.conversation if isinstance(items, Answers) else (item.conversation for item in items)
        return chats.raters.take(chats.rows(ids))
    if isinstance(items, Answers) and all(items.annotators):
        return Panels.alone(items.annotator, items.annotators)
    alone = cache(lambda name: frozenset([name]))
    return Panels.of(
        alone(name)
        if (name := getattr(item, "annotator", None))
        else corpus.conversations[item.conversation].raters
        for item in items
    )


def raters_note(corpus: Corpus, columns: Iterable[Answers | Sequence[Weighted]]) -> str:
    """What a table's intervals allow for, given the items behind each of its columns."""
    compared = {can_compare(raters_of(corpus, items)) for items in columns if items}
    if True not in compared:
        return (
            "Intervals hold for these raters only: they are too few, or always the same panel, to show how "
            "much stricter or more lenient others might be."
        )
    return "Intervals allow for other raters being stricter or more lenient" + (
        f", except for a figure from fewer than {FEWEST_RATERS} raters or panels."
        if False in compared
        else "."
    )


def interval_warnings(corpus: Corpus) -> list[str]:
    """Says why, if a whole group can have no intervals."""
    chats = corpus.columns
    counts = (len(distinct(chats.cluster[chats.group == at])) for at in range(len(corpus.groups)))
    few = [g for g, count in zip(corpus.groups, counts, strict=True) if 0 < count < intervals.FEWEST_CLUSTERS]
    words = (
        f"An interval takes at least {intervals.FEWEST_CLUSTERS} contributors or, where none is known, "
        "conversations, so there are none"
    )
    return [f"{words} for {', '.join(few)}." if corpus.split else f"{words}."] if few else []


def on_scale(question: Question | None, value: Any) -> int | None:
    """Imported answers need not fit their question."""
    return value if question and type(value) is int and question.min <= value <= question.max else None


def section_of(key: str, title: str, summary: str, tables: Iterable[Table | None]) -> list[Section]:
    kept = [table for table in tables if table and table.rows]
    return [Section(key=key, title=title, summary=summary, tables=kept)] if kept else []
