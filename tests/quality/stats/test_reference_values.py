import csv
import json

import pytest

from annotation.quality.stats.agreement import measure_agreement
from tests.support.sequences import compare_pairs


def five_places(value):
    return pytest.approx(value, abs=1e-6)


@pytest.fixture
def examples(shared):
    return json.loads((shared / "data/crowd/agreement_reference.json").read_text())


def columns(matrix):
    answers = [(unit, rater, value) for rater, row in enumerate(matrix) for unit, value in enumerate(row)]
    return zip(*answers, strict=True)


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval", "ratio"])
def test_krippendorffs_own_example(examples, level):
    example = examples["krippendorff_2011"]
    found = measure_agreement(*columns(example["matrix"]), level=level)
    assert found.alpha == five_places(example["alpha"][level])
    assert (found.units, found.lone_units, found.answers, found.raters) == (11, 1, 40, 4)


def test_gwets_ac1_counts_a_lone_answer_towards_chance_only(examples):
    example = examples["krippendorff_2011"]
    found, expected = measure_agreement(*columns(example["matrix"]), level="nominal"), example["gwet_ac1"]
    assert found.gwet_ac1 == five_places(expected["value"])
    assert found.raw == five_places(expected["observed_agreement"])
    assert (found.raw - found.gwet_ac1) / (1 - found.gwet_ac1) == five_places(expected["chance_agreement"])


def test_fleiss_kappa(examples):
    by_unit = [
        [v for v, count in enumerate(row) for _ in range(count)] for row in examples["fleiss"]["counts"]
    ]
    found = measure_agreement(*columns(zip(*by_unit, strict=True)), level="nominal")
    assert found.fleiss_kappa == five_places(examples["fleiss"]["kappa"])


def test_cohens_kappa_plain_and_weighted(examples):
    example = examples["cohen"]
    [pair] = compare_pairs(*columns([example["rater_a"], example["rater_b"]]), level="ordinal")
    found = {"unweighted": pair.kappa, "linear": pair.linear_kappa, "quadratic": pair.quadratic_kappa}
    assert found == five_places(example["kappa"])
    assert (pair.units, pair.raw) == (60, pytest.approx(37 / 60))


@pytest.mark.parametrize("name", ["bluebird", "d_possent", "d_product", "dog", "rte", "web"])
def test_alpha_on_real_crowds(shared, name):
    expected = json.loads((shared / "data/crowd/reference.json").read_text())["datasets"][name]
    with (shared / "data/crowd" / name / "answer.csv").open() as file:
        items, workers, labels = zip(*list(csv.reader(file))[1:], strict=True)
    for level, alpha in expected["krippendorff_alpha"].items():
        found = measure_agreement(items, workers, [int(label) for label in labels], level=level, resamples=0)
        assert found.alpha == five_places(alpha)
