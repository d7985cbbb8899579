"""Against other people's libraries, and against the definitions written out slowly."""

import json
from dataclasses import asdict
from itertools import permutations

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from annotation.quality.stats import alpha, distances
from annotation.quality.stats.agreement import measure_agreement
from annotation.quality.stats.table import tabulate
from tests.support.sequences import compare_pairs, compare_with_reference, measure_drift

seeded = settings(derandomize=True, max_examples=30, deadline=None, database=None)
NUMBERS = st.sampled_from([0, 1, 2, 3.5, 7, 100])
LISTS = st.lists(st.sampled_from("abcd"), unique=True)
SPANS = st.lists(st.builds(lambda a, b: {"start": a, "end": a + b}, st.integers(0, 9), st.integers(1, 6)))
BY_LEVEL = {
    **dict.fromkeys(["nominal", "ordinal", "interval", "ratio"], NUMBERS),
    "masi": LISTS,
    "spans": SPANS,
}


def studies(values, min_units=2):
    """A row for each unit, with a place for each of four raters."""
    row = st.lists(st.one_of(values, values, st.none()), min_size=4, max_size=4)
    return st.lists(row, min_size=min_units, max_size=10)


def columns(rows):
    answers = [(unit, rater, value) for unit, row in enumerate(rows) for rater, value in enumerate(row)]
    return [[answer[place] for answer in answers] for place in range(3)]


def oracle(rows, level):
    return krippendorff.alpha(np.array(rows, dtype=float).T, level_of_measurement=level)


def by_definition(rows, distance):
    units = [[(unit, value) for value in row if value is not None] for unit, row in enumerate(rows)]
    units = [unit for unit in units if len(unit) > 1]
    pool = [answer for unit in units for answer in unit]
    observed = sum(distance(a, b, True) / (len(unit) - 1) for unit in units for a, b in permutations(unit, 2))
    return 1 - (len(pool) - 1) * observed / sum(distance(a, b, False) for a, b in permutations(pool, 2))


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval", "ratio"])
@seeded
@given(rows=studies(NUMBERS))
def test_alpha_is_the_oracles(level, rows):
    found = measure_agreement(*columns(rows), level=level, resamples=0)
    assume(found.alpha is not None)
    assert found.alpha == pytest.approx(oracle(rows, level), abs=1e-9)


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval", "ratio"])
@pytest.mark.parametrize("block", [distances.BLOCK, 1])
def test_a_resample_is_alpha_on_the_repeated_conversations(level, block, monkeypatch):
    monkeypatch.setattr(alpha, "BLOCK", block)
    generator = np.random.default_rng(1)
    rows = (generator.integers(4, size=(24, 1)) + generator.integers(3, size=(24, 4))).tolist()
    for row in rows[::3]:
        row[0] = None
    table, home = tabulate(*columns(rows), level), np.arange(24) // 4
    statistic = (alpha._ordinal if level == "ordinal" else alpha._fixed_distance)(table, home)
    times = np.array([3, 0, 1, 0, 2, 0])
    repeated = [row for row, count in zip(rows, times[home], strict=True) for _ in range(count)]
    assert statistic(times[None].astype(float))[0] == pytest.approx(oracle(repeated, level), abs=1e-9)


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval", "ratio"])
def test_the_short_cuts_for_many_values_change_next_to_nothing(level, monkeypatch):
    generator = np.random.default_rng(2)
    rows = np.exp(generator.normal(size=(60, 1)) + generator.normal(size=(60, 3)) / 2).round(1).tolist()
    plain = measure_agreement(*columns(rows), level=level, resamples=200)
    monkeypatch.setattr(alpha, "MAX_EXACT_VALUES", 1)
    monkeypatch.setattr(alpha, "BLOCK", 1)
    monkeypatch.setattr(distances, "BLOCK", 100)
    short = measure_agreement(*columns(rows), level=level, resamples=200)
    assert short.alpha == pytest.approx(oracle(rows, level), abs=1e-8)
    assert short.ci == pytest.approx(plain.ci, abs=0.02)


@seeded
@given(rows=studies(LISTS))
def test_masi_follows_its_definition(rows):
    def masi(first, second, _):
        a, b = set(first[1]), set(second[1])
        return 0 if a == b else 1 - len(a & b) / len(a | b) * (2 / 3 if a < b or b < a else 1 / 3)

    found = measure_agreement(*columns(rows), level="masi", resamples=0)
    assume(found.alpha is not None)
    assert found.alpha == pytest.approx(by_definition(rows, masi))


@seeded
@given(rows=studies(SPANS))
def test_spans_follow_their_definition(rows):
    def apart(first, second, on_one_turn):
        a, b = (
            {c for span in spans for c in range(span["start"], span["end"])} for _, spans in (first, second)
        )
        return 1 - on_one_turn * len(a & b) / len(a | b) if a or b else 0

    found = measure_agreement(*columns(rows), level="spans", resamples=0)
    assume(found.alpha is not None)
    assert found.alpha == pytest.approx(by_definition(rows, apart))


@seeded
@given(rows=st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=2, max_size=30))
def test_cohens_kappas_are_the_oracles(rows):
    [pair] = compare_pairs(*columns(rows), level="ordinal")
    assume(pair.kappa is not None)
    a, b = zip(*rows, strict=True)
    expected = [cohen_kappa_score(a, b, labels=range(1, 6), weights=w) for w in (None, "linear", "quadratic")]
    assert [pair.kappa, pair.linear_kappa, pair.quadratic_kappa] == pytest.approx(expected, abs=1e-9)
    for level, kappa in (("nominal", expected[0]), ("interval", expected[2])):
        found = compare_with_reference(*columns(rows), dict(enumerate(b)), level=level)
        assert found.raters[0].kappa == pytest.approx(kappa, abs=1e-9)


@seeded
@given(rows=studies(NUMBERS))
def test_a_labels_alpha_is_that_of_the_label_against_the_rest(rows):
    found = measure_agreement(*columns(rows), level="nominal", resamples=0)
    assume(found.alpha is not None)
    for each, row in zip(found.labels, found.confusion.coincidences, strict=True):
        chosen = [[None if value is None else value == each.label for value in unit] for unit in rows]
        assert each.alpha == pytest.approx(oracle(chosen, "nominal"), abs=1e-9)
        assert sum(row) == pytest.approx(each.answers)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", BY_LEVEL)
@seeded
@given(data=st.data())
def test_every_figure_is_a_number_or_has_a_reason(level, data):
    rows = data.draw(studies(BY_LEVEL[level], min_units=0))
    answers, clusters = columns(rows), [unit // 2 for unit in columns(rows)[0]]
    found = measure_agreement(*answers, level=level, clusters=clusters, resamples=20)
    assert {name for name, value in asdict(found).items() if value is None} == set(found.reasons)
    reference = {unit: row[0] for unit, row in enumerate(rows)}
    against = compare_with_reference(*answers, reference, level=level, clusters=clusters)
    compared = [against.crowd, *against.raters.values()]
    drift = measure_drift(*answers, level=level, min_clusters=2, resamples=20)
    assert all((each.ci is None) == bool(each.reason) for each in [*compared, *drift])
    everything = [found, against, *compared, *drift, *compare_pairs(*answers, level=level)]
    json.dumps([asdict(each) for each in everything], allow_nan=False)
