import random

import numpy as np
import pytest
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from annotation.reports.analyses import intervals
from annotation.reports.analyses.text import TextScorer, mattr, sentiment_of, words_and_question
from annotation.reports.services import Spec, build_report
from tests.factories.datasets import make_dataset
from tests.factories.labelling import annotate


def test_intervals_cover_the_true_share_although_turns_of_a_conversation_are_alike():
    random = np.random.default_rng(1)
    covered = 0
    for _trial in range(300):
        conversations = np.repeat(np.arange(28), random.integers(4, 25, size=28))
        hits = random.random(len(conversations)) < random.beta(0.6, 1.4, size=28)[conversations]
        low, high = intervals.share(conversations, hits).interval
        covered += low <= 0.3 <= high
    assert 0.92 <= covered / 300 <= 0.98


def test_a_large_corpus_gets_the_textbook_interval_and_always_the_same():
    values = np.random.default_rng(2).normal(size=10_000)
    estimate = intervals.mean(range(10_000), values)
    assert estimate.interval[1] - estimate.interval[0] == pytest.approx(2 * 1.96 / 100, rel=0.1)
    assert intervals.mean(range(10_000), values) == estimate


def test_little_evidence_gives_no_false_certainty():
    assert intervals.share([], []) == (None, None)
    assert intervals.share([1, 1, 2, 2], [1, 0, 0, 0]) == (0.25, None)
    assert intervals.share(range(10), [0] * 10).interval == pytest.approx((0, 0.2775), abs=1e-4)


def test_variety_is_the_mean_over_every_window():
    words = [str(word) for word in np.random.default_rng(3).integers(60, size=200)]
    assert mattr(words) == pytest.approx(np.mean([len(set(words[at : at + 50])) / 50 for at in range(151)]))


def test_a_mask_is_one_word_and_sentiment_is_vaders():
    masked, praise = "Is [MASKED: PROPER NOUN]'s dog here?", "VADER is smart, handsome, and funny."
    assert (*words_and_question(masked), TextScorer().score("user", masked)) == (4, True, 0)
    assert (*words_and_question(praise), TextScorer().score("user", praise)) == (6, False, 0.8316)


def test_no_figure_has_an_interval_where_four_people_had_all_the_chats(project):
    dataset = make_dataset(project, 12)
    for number, chat in enumerate(dataset.conversations.all()):
        annotate(chat, answers=[(0, "motive", ("joke", "convo")[number % 2]), (1, "naturalness", "nat")])

    def with_intervals(report):
        tables = report.tables.items()
        return {key for key, table in tables if any(c.interval for row in table.rows for c in row.cells)}

    assert with_intervals(build_report(Spec(dataset))) >= {"shares-motive", "natural", "corpus-questions"}
    for number, chat in enumerate(dataset.conversations.all()):
        chat.contributor = {"id": f"p{number % 4}"}
        chat.save()
    report = build_report(Spec(dataset))
    assert not with_intervals(report)
    assert any("at least 5 contributors" in warning for warning in report.warnings)


def test_leaving_out_neutral_words_never_changes_vaders_score():
    vader, chance = SentimentIntensityAnalyzer(), random.Random(0)
    words = "good|BAD|great!|no|not|never so|but|But,|VERY|kind of|at least|the bomb|kiss of death|:)|:D"
    words += "|why??|I|OK|ok.|without doubt|nor|isn't|yeah right|to die for|😀" + "|table|and the chair" * 15
    for _ in range(1500):
        text = " ".join(chance.choices(words.split("|"), k=chance.randrange(20)))
        assert sentiment_of(text) == vader.polarity_scores(text)["compound"], text
