"""Against published values and exact sums."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eval_client.scoring.intervals import Difference, Share


@pytest.mark.parametrize(
    ("right", "total", "interval"),
    [(81, 263, (25.53, 36.62)), (15, 148, (6.24, 16.05)), (0, 20, (0, 16.11)), (1, 29, (0.61, 17.18))],
)
def test_wilsons_interval(right, total, interval):
    assert Share(right, total).interval == pytest.approx(interval, abs=0.005)


@pytest.mark.parametrize(("counts", "interval"), [((36, 2, 12, 0), (5.69, 34.04)), ((20, 2, 12, 16), (5.62, 32.92))])
def test_newcombes_interval(counts, interval):
    assert Difference(*counts).interval == pytest.approx(interval, abs=0.005)


def test_the_paired_interval_covers_the_true_difference_about_95_times_in_100():
    size, chances = 40, (0.45, 0.1, 0.25, 0.2)
    covered = 0
    for both in range(size + 1):
        for first in range(size + 1 - both):
            for second in range(size + 1 - both - first):
                counts = both, first, second, size - both - first - second
                low, high = Difference(*counts).interval
                terms = (chance**count / math.factorial(count) for chance, count in zip(chances, counts, strict=True))
                covered += (low <= 15 <= high) * math.factorial(size) * math.prod(terms)
    assert covered == pytest.approx(0.95, abs=0.01)


@pytest.mark.parametrize(("first", "second", "p"), [(0, 0, 1), (3, 3, 1), (0, 5, 2 / 32), (9, 1, 22 / 1024)])
def test_mcnemars_test_looks_only_at_the_episodes_that_one_alone_gets_right(first, second, p):
    assert Difference(0, first, second, 0).p_value == Difference(500, first, second, 70).p_value == p


def test_it_holds_for_many_episodes_and_for_none():
    assert Difference(0, 5000, 5200, 0).p_value == pytest.approx(0.0488, abs=1e-4)
    assert Share(0, 0).interval is None
    assert Difference(0, 0, 0, 0).interval is None


@given(st.tuples(*[st.integers(0, 60)] * 4).filter(any))
def test_swapping_the_models_mirrors_the_interval(counts):
    both, first, second, neither = counts
    low, high = (difference := Difference(*counts)).interval
    assert -100.0001 <= low <= difference.points <= high <= 100.0001
    assert Difference(both, second, first, neither).interval == pytest.approx((-high, -low))
