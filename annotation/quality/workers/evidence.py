"""Shares with intervals, and runs of one answer. Plain values in and out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from annotation.quality.stats.wilson import wilson


@dataclass(frozen=True)
class Share:
    value: float
    low: float
    high: float
    answers: int
    conversations: int


def clustered_share(clusters: Sequence[tuple[float, int]]) -> Share | None:
    """Takes each conversation's hits and answers. The 95% interval is Wilson's, on the effective size."""
    total, count = sum(size for _hits, size in clusters), len(clusters)
    if not total:
        return None
    share = sum(hits for hits, _size in clusters) / total
    # The effective size if each conversation were all right or all wrong.
    least = total**2 / sum(size**2 for _hits, size in clusters)
    effect = worst = total / least
    if count > 1 and 0 < share < 1:
        spread = sum((hits - share * size) ** 2 for hits, size in clusters) * count / (count - 1)
        seen = min(worst, max(1.0, spread / (total * share * (1 - share))))
        # A few conversations can look alike by luck, so the worst case keeps the weight of one.
        effect = (seen * (count - 1) + worst) / count
    return Share(share, *wilson(share, total / effect), total, count)


@dataclass(frozen=True)
class Run:
    """A worker's longest run of one answer to one question."""

    question: str
    value: str
    answers: int
    # Of the other workers' answers to the question, the share that are this one.
    others_share: float | None
    # The most items in a row that got nothing but this answer, and how likely that is by chance.
    items: int
    chance: float


class Habits:
    """How often some workers gave each answer to a question, and gave it throughout an item."""

    def __init__(self) -> None:
        self.answers: Counter[str] = Counter()
        self.items: Counter[str | None] = Counter()

    def add(self, items: Sequence[Sequence[str]]) -> None:
        for values in items:
            self.answers.update(values)
            self.items[_throughout(values)] += 1


def longest_run(question: str, items: Sequence[Sequence[str]], crowd: Habits, *, is_in_crowd: bool) -> Run:
    """`items` holds the worker's answers item by item, in the order of submission."""
    own = Habits()
    if is_in_crowd:
        own.add(items)
    answers, whole = crowd.answers - own.answers, crowd.items - own.items
    runs = [(len(list(run)), value) for value, run in groupby(value for item in items for value in item)]
    length, value = max(runs)
    # By the item, since one conversation may well deserve one answer all the way through.
    streaks = [len(list(run)) for each, run in groupby(map(_throughout, items)) if each == value]
    streak, size = max(streaks, default=0), whole.total()
    usual = wilson(whole[value] / size, size)[1] if size else 1.0
    share = answers[value] / answers.total() if size else None
    return Run(question, value, length, share, streak, min(1.0, len(items) * usual**streak))


def _throughout(values: Sequence[str]) -> str | None:
    return values[0] if len(set(values)) == 1 else None
