"""Intervals allow for other raters being stricter or more lenient, where there are enough to tell."""

import numpy as np
import pytest
from scipy import stats

from annotation.reports.analyses import intervals
from annotation.reports.analyses.findings import raters_note, raters_of
from annotation.reports.answers import Answer
from annotation.reports.conversations import Conversation
from annotation.reports.corpus import Corpus


def alone(raters):
    return [frozenset([str(rater)]) for rater in raters]


def test_with_equal_loads_it_is_the_t_interval_of_the_raters_means():
    raters = np.arange(600) % 6
    values = raters + np.random.default_rng(1).normal(size=600)
    means = [values[raters == rater].mean() for rater in range(6)]
    wanted = stats.ttest_1samp(means, 0).confidence_interval()
    assert intervals.mean(range(600), values, raters=alone(raters)).interval == pytest.approx(
        wanted, abs=0.02
    )


@pytest.mark.parametrize("leniency", [0, 0.5])
@pytest.mark.parametrize("raters", [np.arange(240) // 4 % 8, np.arange(240) % 4], ids=["one a chat", "all"])
def test_shares_cover_the_truth_whether_or_not_raters_differ(leniency, raters):
    random, chats = np.random.default_rng(2), np.arange(240) // 4
    hits = (
        0.5 * random.normal(size=(60, 1000))[chats]
        + leniency * random.normal(size=(8, 1000))[raters]
        + random.normal(size=(240, 1000))
    ) > 0
    found = intervals.shares(chats, hits, raters=alone(raters))
    assert 0.92 <= np.mean([low <= 0.5 <= high for _, (low, high) in found]) <= 0.98


@pytest.mark.parametrize(
    "raters",
    [alone(np.arange(60) % 3), [frozenset("abcde")] * 60, alone(np.arange(60) // 2), [frozenset()] * 60],
    ids=["three", "one panel", "one for each chat", "unknown"],
)
def test_raters_who_cannot_be_told_apart_from_the_chats_add_nothing(raters):
    chats, values = np.arange(60) // 2, np.arange(60) % 3 + np.arange(60) / 10
    assert intervals.mean(chats, values, raters=raters) == intervals.mean(chats, values)


def test_the_note_says_what_the_intervals_allow_for():
    corpus = Corpus(conversations={pk: Conversation(pk, raters=frozenset("abcde")) for pk in range(5)})
    answers = [Answer(pk, 1, "abcde"[pk], True, 1) for pk in range(5)]
    assert raters_note(corpus, [answers, []]).endswith("stricter or more lenient.")
    assert "except for a figure from fewer than 4" in raters_note(corpus, [answers, answers[:3]])
    assert "these raters only" in raters_note(corpus, [answers[:3]])
    corpus.source = "consensus"
    assert list(raters_of(corpus, answers)) == [frozenset("abcde")] * 5
    assert "these raters only" in raters_note(corpus, [answers])
