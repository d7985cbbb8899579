from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.labelling.batches.samples import apportion, draw


def test_the_largest_remainders_get_the_places_left_over():
    # The exact shares are 4.7, 3.4 and 1.9.
    assert apportion({"a": 47, "b": 34, "c": 19}, 10) == {"a": 5, "b": 3, "c": 2}


def test_more_than_there_is_cannot_be_taken():
    with pytest.raises(ValueError, match="3 of 2"):
        apportion({"a": 2}, 3)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from("abcde"), max_size=60), st.integers(0, 2**53), st.data())
def test_a_sample_is_repeatable_and_within_one_of_each_exact_share(strata, seed, data):
    size = data.draw(st.integers(0, len(strata)))
    pool = list(enumerate(strata))
    sample = draw(pool, seed=seed, size=size)
    assert sample == draw(pool, seed=seed, size=size)
    assert len(set(sample)) == len(sample) == size
    taken = Counter(strata[member] for member in sample)
    for stratum, count in Counter(strata).items():
        assert abs(taken[stratum] - count * size / len(strata)) < 1


def test_ties_between_small_strata_do_not_favour_the_first():
    pool = [(member, str(member)) for member in range(5)]
    assert {draw(pool, seed=seed, size=1)[0] for seed in range(50)} == set(range(5))


def test_the_strata_are_mixed_in_the_order():
    pool = [(member, "ab"[member // 50]) for member in range(100)]
    assert {member // 50 for member in draw(pool, seed=1, size=40)[:20]} == {0, 1}
