"""Intervals and agreement in the tables made for one subject."""

import numpy as np

from annotation.reports.analyses import intervals
from annotation.reports.analyses.intervals import skewed_mean
from annotation.reports.services import Spec, build_report
from tests.factories.agreement import safety_batch, says, work
from tests.factories.labelling import annotate


def test_the_interval_of_a_long_tailed_mean_covers_more_often_than_students():
    dice, clusters = np.random.default_rng(0), list(range(30))
    samples = np.exp(dice.normal(size=(600, 30))).tolist()
    plain, corrected = (
        np.mean([low <= np.exp(0.5) <= high for _value, (low, high) in (mean(clusters, s) for s in samples)])
        for mean in (intervals.mean, skewed_mean)
    )
    assert plain < 0.9 < corrected


def test_a_rating_added_on_disagreement_does_not_raise_agreement_between_sources(project):
    batch = safety_batch(project, 2, raters=2, max_raters=3)
    for labels in (("safe", "safe"), ("safe", "unsafe"), ("safe", "safe")):
        work(batch, says(*labels))
    assert batch.annotations.count() == 5
    for chat in batch.dataset.conversations.all():
        annotate(chat, "tiny", [(1, "safety", "safe")], source="model", scheme="safety")
    table = build_report(Spec(batch, "workers")).tables["model1-agreement"]
    _turns, same, _kappa, among = table.rows[0].cells
    assert (same.value, among.value) == (0.75, 0.5)
    assert table.coverage == "Turns: n = 2. None is left out."
