import numpy as np
import pytest

from annotation.quality.stats import interpretation
from annotation.quality.stats.agreement import measure_agreement
from annotation.quality.stats.interpretation import read_agreement
from annotation.quality.stats.intervals import student_t
from tests.support.sequences import compare_pairs, compare_with_reference, measure_drift
from tests.support.simulation import Crowd, coverage

CROWD = Crowd("nominal", (0.4, 0.3, 0.2, 0.1))


def columns(rows):
    answers = [(unit, rater, value) for unit, row in enumerate(rows) for rater, value in enumerate(row)]
    return list(zip(*answers, strict=True))


@pytest.mark.scenario("S21")
def test_s21_one_label_throughout_is_full_raw_agreement_and_no_alpha():
    answers = columns([["safe"] * 3] * 10)
    found = measure_agreement(*answers, level="nominal")
    assert (found.raw, found.alpha, found.ci, found.fleiss_kappa, found.gwet_ac1) == (
        1,
        None,
        None,
        None,
        None,
    )
    assert found.reasons["alpha"] == interpretation.NO_VARIATION
    assert found.reading == f"Not defined. {interpretation.NO_VARIATION}"
    assert {(pair.raw, pair.kappa) for pair in compare_pairs(*answers, level="nominal")} == {(1, None)}


@pytest.mark.parametrize(
    ("rows", "reason"),
    [([["a", None], [None, "b"]], interpretation.NO_OVERLAP), ([["a", "b"]], interpretation.ONE_UNIT)],
)
def test_too_little_data_has_a_reason(rows, reason):
    found = measure_agreement(*columns(rows), level="nominal")
    assert (found.alpha, found.reasons["alpha"]) == (None, reason)


def test_one_conversation_has_an_alpha_but_no_interval():
    found = measure_agreement(*columns(["aa", "bb", "ab"]), level="nominal", clusters=[7] * 6)
    assert (found.alpha, found.ci, found.reasons["ci"]) == (
        pytest.approx(4 / 9),
        None,
        interpretation.ONE_CLUSTER,
    )


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval", "ratio"])
def test_random_labels_give_an_alpha_near_zero(level):
    studies = np.random.default_rng(0).integers(5, size=(40, 250, 3)).tolist()
    found = [measure_agreement(*columns(rows), level=level, resamples=200) for rows in studies]
    assert max(abs(each.alpha) for each in found) < 0.12
    assert abs(np.mean([each.alpha for each in found])) < 0.015
    assert sum(each.ci[0] < 0 < each.ci[1] for each in found) >= 35


def test_the_interval_covers_the_truth_only_if_it_resamples_whole_conversations():
    assert 0.92 <= coverage(CROWD, 40, runs=250) <= 0.98
    assert coverage(CROWD, 40, runs=40, by_conversation=False) < 0.8


def test_the_interval_depends_on_the_seed_but_not_on_the_order_of_rows():
    *answers, homes = CROWD.study(20, seed=0)
    found = measure_agreement(*answers, level="nominal", clusters=homes)
    assert (
        measure_agreement(*(each[::-1] for each in answers), level="nominal", clusters=homes[::-1]) == found
    )
    assert measure_agreement(*answers, level="nominal", clusters=homes, seed=1).ci != found.ci


@pytest.mark.parametrize(("scale", "shift"), [(1e300, 0), (1e-300, 0), (1, 1e12)])
def test_interval_alpha_ignores_the_unit_of_measurement(scale, shift):
    rows = np.array([[1, 2], [3, 3], [5, 4], [1, 1]])
    expected = measure_agreement(*columns(rows.tolist()), level="interval").alpha
    found = measure_agreement(*columns((rows * scale + shift).tolist()), level="interval")
    assert found.alpha == pytest.approx(expected)


@pytest.mark.parametrize(
    ("level", "value", "cause"),
    [("ordinal", "3", "numbers"), ("interval", float("nan"), "finite"), ("ratio", -1, "negative")],
)
def test_values_must_fit_the_level(level, value, cause):
    with pytest.raises(ValueError, match=cause):
        measure_agreement([1, 1], "ab", [1, value], level=level)


def test_a_raters_later_answer_replaces_the_earlier():
    assert measure_agreement([1, 1, 1, 2, 2], "abbab", "xyxyy", level="nominal").alpha == 1


def test_the_confusion_matrix_counts_the_units_behind_each_cell():
    confusion = measure_agreement(*columns(["aab", "aaa", "bcc"]), level="nominal").confusion
    assert confusion.labels == ["a", "b", "c"]
    assert confusion.units == [[2, 1, 0], [1, 0, 1], [0, 1, 1]]
    assert confusion.coincidences == [[4, 1, 0], [1, 0, 1], [0, 1, 1]]


def test_each_option_of_a_multiple_choice_has_its_own_figure():
    found = measure_agreement(*columns([[["a", "b"], ["a"]], [[], ["b"]]]), level="masi")
    assert [(each.label, each.specific, each.alpha) for each in found.labels] == [("a", 1, 1), ("b", 0, -0.5)]


def test_overlap_is_f1_on_characters():
    rows = [[[{"start": 0, "end": 10}], [{"start": 5, "end": 8}, {"start": 7, "end": 20}]], [[], []]]
    assert measure_agreement(*columns(rows), level="spans").overlap == pytest.approx(2 * 5 / 25)


def test_guessing_and_one_answer_throughout_both_score_about_zero():
    generator = np.random.default_rng(3)
    truth = (generator.random(400) < 0.15).tolist()
    rows = [[each, each, each, False, bool(generator.random() < 0.5)] for each in truth]
    found = compare_with_reference(*columns(rows), dict(enumerate(truth)), level="nominal").raters
    assert found[3].kappa == pytest.approx(0, abs=1e-9)
    assert found[3].raw > 0.7
    assert abs(found[4].kappa) < 0.1
    assert max(found[3].ci[1], found[4].ci[1]) < found[0].ci[0]


def test_one_answer_throughout_proves_nothing_where_the_reference_hardly_differs():
    found = compare_with_reference(*columns(["s"] * 10), dict(enumerate("s" * 9 + "x")), level="nominal")
    assert found.raters[0].ci == (-1, 1)


def test_a_raters_interval_covers_the_truth():
    hits = []
    for seed in range(150):
        *answers, homes = CROWD.study(40, seed)
        expert = answers[1][0]
        reference = {unit: value for unit, rater, value in zip(*answers, strict=True) if rater == expert}
        found = compare_with_reference(*answers, reference, level="nominal", clusters=homes).raters
        del found[expert]
        hits += [each.ci[0] <= CROWD.true_alpha() <= each.ci[1] for each in found.values()]
    assert 0.91 <= np.mean(hits) <= 0.98


def test_a_crowd_is_compared_with_the_reference_where_there_is_one():
    found = compare_with_reference(*columns(["aa", "ba", "bb"]), {0: "a", 1: "b", 9: "c"}, level="nominal")
    assert (found.crowd.units, found.crowd.raw, found.crowd.kappa) == (2, 0.75, 0.5)
    assert {rater: each.kappa for rater, each in found.raters.items()} == {0: 1, 1: 0}
    assert (found.labels, found.confusion) == (["a", "b"], [[2, 0], [1, 1]])


def test_pairs_are_those_who_share_the_most_units():
    units, raters = [*range(1000), *range(1000)], [*range(1000), *range(1000, 2000)]
    units, raters = [*units, 1, 2, 3, 1, 2, 3], [*raters, 5000, 5000, 5000, 5001, 5001, 5001]
    pairs = compare_pairs(units, raters, [unit % 2 for unit in units], level="nominal", limit=4)
    assert [pair.units for pair in pairs] == [3, 1, 1, 1]
    assert (pairs[0].first, pairs[0].second, pairs[0].kappa) == (5000, 5001, 1)


def test_drift_shows_when_agreement_fell():
    drift = measure_drift(*columns(["aa", "bb"] * 10 + ["ab", "ba"] * 10), level="nominal", slices=2)
    assert [(each.first, each.last, each.units, each.raw) for each in drift] == [
        (1, 39, 20, 1),
        (41, 79, 20, 0),
    ]
    assert drift[0].alpha == 1 > 0 > drift[1].alpha


@pytest.mark.parametrize(
    ("value", "ci", "words"),
    [
        (0.9, (0.85, 0.95), "Reliable"),
        (0.82, (0.6, 0.9), "anywhere from low to reliable"),
        (0.02, (-0.1, 0.1), "from no better than chance to low"),
        (-0.4, (-0.6, -0.2), "disagree more"),
        (0.7, None, "no interval"),
    ],
)
def test_the_reading_weighs_the_interval(value, ci, words):
    assert words in read_agreement(value, ci)


def test_students_t_matches_the_tables():
    assert [student_t(n) for n in (1, 5, 10, 30)] == pytest.approx([12.706, 2.571, 2.228, 2.042], abs=0.003)
