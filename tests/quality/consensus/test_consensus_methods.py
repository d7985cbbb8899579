import json
import random
import statistics
import subprocess
import sys
from collections import Counter

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.quality.stats.consensus import DEFAULT_METHOD, METHODS, ConsensusVerdict, find_consensus
from bench.consensus import SEEDS, SETS, SIMULATIONS, accuracy, compare, load, simulate, thin
from turnmark.cli import main
from turnmark.commands.consensus import consensus


def verdict(values, **arguments):
    return find_consensus(["u"] * len(values), range(len(values)), values, **arguments)["u"]


def test_a_tie_stays_a_tie():
    assert verdict("aab", method="majority") == ConsensusVerdict("a", 2 / 3, {"a": 2, "b": 1})
    assert [verdict([1, 2], method=method).value for method in METHODS] == [None] * 3


def test_the_median_follows_the_order_of_the_categories():
    order = ["low", "mid", "high"]
    assert verdict(["high", "low", "mid"], method="median", categories=order).value == "mid"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dictionaries(st.tuples(st.integers(0, 5), st.integers(0, 5)), st.integers(0, 3), min_size=1))
def test_each_method_matches_a_count_by_hand(answers):
    columns = (*zip(*answers, strict=True), list(answers.values()))
    found = {method: find_consensus(*columns, method=method) for method in METHODS}
    for unit in columns[0]:
        values = [value for (each, _rater), value in answers.items() if each == unit]
        modes, low, high = (
            f(values) for f in (statistics.multimode, statistics.median_low, statistics.median_high)
        )
        assert found["majority"][unit].value == (modes[0] if len(modes) == 1 else None)
        assert found["median"][unit].value == (low if low == high else None)
        assert found["dawid-skene"][unit].value in [*values, None]
        for verdicts in found.values():
            assert verdicts[unit].votes == Counter(values)
            assert 0 < verdicts[unit].confidence <= 1


@pytest.mark.parametrize("name", SETS)
def test_the_default_is_within_half_a_point_of_crowd_kit(shared, name):
    reference = json.loads((shared / "data/crowd/reference.json").read_text())["datasets"][name]
    crowd = load(shared / "data/crowd" / name)
    assert accuracy(crowd) >= reference["dawid_skene"]["accuracy"] - 0.005
    majority = reference["majority_vote"]["accuracy_ties_at_random"]
    assert accuracy(crowd, "majority") == pytest.approx(majority, abs=1e-6)


@pytest.mark.parametrize("name", ["rte", "d_possent", "dog", "web"])
def test_the_default_holds_on_real_crowds_too_sparse_for_plain_dawid_skene(shared, name):
    crowd = load(shared / "data/crowd" / name)
    majority, plain, default = compare(thin(crowd, seed, an_item=3, split=4) for seed in (100, 101))
    assert plain < majority - 0.01
    assert default >= majority - 0.005


@pytest.mark.parametrize("name", SIMULATIONS)
def test_the_default_holds_on_simulated_crowds(name):
    majority, plain, default = compare(simulate(seed, **SIMULATIONS[name]) for seed in SEEDS)
    assert default >= max(majority, plain) - 0.005


def run(tmp_path, rows, *arguments):
    (tmp_path / "in.csv").write_text("item,worker,label\n" + rows)
    return CliRunner().invoke(main, ["consensus", str(tmp_path / "in.csv"), *arguments])


def test_the_command_keeps_the_order_and_leaves_a_tie_empty(tmp_path):
    result = run(tmp_path, 'z,a,x\n007,a,"p,q"\nz,b,y\n007,b,"p,q"\n', "--method", "majority")
    assert result.stdout == 'item,label,confidence\nz,,0.5\n007,"p,q",1.0\n'
    assert "1 of 2 items" in result.stderr


def test_the_command_takes_a_median_of_numbers_only(tmp_path):
    assert "\n1,9,0.333333\n" in run(tmp_path, "1,a,10\n1,b,9\n1,c,2\n", "--method", "median").stdout
    result = run(tmp_path, "1,a,10\n1,b,many\n", "--method", "median")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "in.csv: line 3" in result.stderr
    assert "--level" not in result.stderr


def test_the_command_offers_every_method_and_loads_no_django():
    option = next(each for each in consensus.params if each.name == "method")
    assert (tuple(option.type.choices), option.default) == (METHODS, DEFAULT_METHOD)
    script = (
        "import sys; from turnmark.cli import main; main(['consensus', '-'], standalone_mode=False);"
        "assert 'django' not in sys.modules"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=b"item,worker,label\n1,a,x\n", capture_output=True, check=True
    )
    assert done.stdout == b"item,label,confidence\n1,x,1.0\n"


@pytest.mark.parametrize("seed", range(5))
def test_rare_labels_do_not_take_over_a_dominant_one_in_a_small_batch(seed):
    """Like CRD's motives: four fifths are one of nine labels. Of four workers, one guesses."""
    dice = random.Random(seed)
    truth = [0] * 120 + [1] * 20 + [2, 3, 4, 5]
    answers = [
        (item, worker, label if worker and dice.random() < 0.9 else dice.randrange(9))
        for item, label in enumerate(truth)
        for worker in dice.sample(range(4), 3)
    ]
    default, majority = (
        find_consensus(*zip(*answers, strict=True), method=m) for m in (DEFAULT_METHOD, "majority")
    )
    right = [
        sum(found[item].value == label for item, label in enumerate(truth)) for found in (default, majority)
    ]
    assert right[0] >= right[1]
    assert min(each.confidence for each in default.values() if each.votes == {0: 3}) > 0.9
