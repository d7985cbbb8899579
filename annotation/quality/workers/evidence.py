"""Evidence on a worker's quality: shares with intervals, runs of one answer, and scores on golds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from annotation.models.batches import Batch, Enrolment
from annotation.quality.gold.scores import GoldResult, gold_results
from annotation.quality.stats.intervals import wilson
from annotation.quality.stats.table import Ints, count_each, is_first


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
class AnswerStreak:
    """A worker's longest run of one answer to one question."""

    question: str
    value: str
    answers: int
    # Of the other workers' answers to the question, the share that are this one.
    others_share: float | None
    # The most items in a row that got nothing but this answer, and how likely that is by chance.
    items: int
    chance: float


@dataclass(frozen=True)
class Habits:
    """Some workers' answers to a question, as codes in the order of submission."""

    answers: Ints
    # For each item, the code that it got throughout, or -1.
    items: Ints


class Crowd:
    """How often the workers gave each answer, and gave it throughout an item. `texts` are sorted."""

    def __init__(self, habits: Habits, texts: list[str]) -> None:
        self.texts, self.size, self.item_count = texts, len(habits.answers), len(habits.items)
        self.answers = count_each(habits.answers, len(texts))
        self.items = count_each(habits.items[habits.items >= 0], len(texts))


def longest_run(question: str, own: Habits, crowd: Crowd, *, is_in_crowd: bool) -> AnswerStreak:
    lengths, codes = _runs(own.answers)
    code = codes[lengths == lengths.max()].max()
    # By the item, since one conversation may well deserve one answer all the way through.
    streaks, throughout = _runs(own.items)
    streak = int(streaks[throughout == code].max(initial=0))
    answers, whole, total, size = (
        int(crowd.answers[code]),
        int(crowd.items[code]),
        crowd.size,
        crowd.item_count,
    )
    if is_in_crowd:
        answers, whole = answers - int((own.answers == code).sum()), whole - int((own.items == code).sum())
        total, size = total - len(own.answers), size - len(own.items)
    usual = wilson(whole / size, size)[1] if size else 1.0
    chance = min(1.0, len(own.items) * usual**streak)
    return AnswerStreak(
        question, crowd.texts[code], int(lengths.max()), answers / total if size else None, streak, chance
    )


def _runs(codes: Ints) -> tuple[Ints, Ints]:
    """The length and the code of each."""
    starts = np.flatnonzero(is_first(codes))
    return np.diff(starts, append=len(codes)), codes[starts]


def gold_accuracy_of(batch: Batch) -> dict[int, Share | None]:
    """By enrolment. Not cached, since a gold can be corrected at any time."""
    return {pk: _accuracy(results) for pk, results in gold_results(batch).items()}


def _accuracy(results: list[GoldResult]) -> Share | None:
    marks = defaultdict(list)
    for result in results:
        marks[result.gold.conversation_id].append(result.is_right)
    return clustered_share([(sum(each), len(each)) for each in marks.values()])


def gold_marks_since(enrolment: Enrolment, since: datetime | None) -> list[bool]:
    results = gold_results(enrolment.batch, [enrolment]).get(enrolment.pk, [])
    return [result.is_right for result in results if since is None or result.submitted_at > since]
