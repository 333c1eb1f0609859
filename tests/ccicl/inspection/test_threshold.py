import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccicl.inspection.evaluation.leave_one_out import scores_by_side
from ccicl.inspection.evaluation.promise import tightened
from ccicl.inspection.verdicts import Threshold
from ccicl_core.vision.methods.protocol import Prediction
from ccicl_core.vision.pictures import Example

scores = st.floats(0, 1)


def promised(rejects, percent, ok=()):
    return tightened(Threshold.usual((0.3, 0.7)), {"ok": ok, "reject": rejects}, percent)


@given(st.lists(scores, max_size=40), st.lists(scores, max_size=40), st.floats(0.1, 99), scores, scores)
def test_scores_keep_their_order_and_the_boundary_stays_at_a_half(ok, rejects, percent, first, second):
    threshold, _ = promised(rejects, percent, ok)
    low, high = map(threshold.stretched, sorted([first, second]))
    assert 0 <= low <= high <= 1
    assert (low >= 0.5) == (min(first, second) >= threshold.reject_from)
    assert low >= min(first, second) - 1e-4


@pytest.mark.parametrize(("count", "percent"), [(14, 20), (29, 10), (100, 10)])
def test_the_promise_holds_19_times_in_20_and_is_not_far_too_careful(count, percent):
    """Scores are uniform, so a threshold is the true rate of escapes."""
    rates = [promised(draw, percent)[0].reject_from for draw in np.random.default_rng(0).random((300, count))]
    assert 0.92 <= np.mean(100 * np.array(rates) <= percent) <= 0.995


def test_too_few_examples_are_told_what_can_be_promised_and_how_many_more_it_takes():
    threshold, words = promised([0.2] + [0.9] * 8, 5)
    assert threshold.reject_from == 0.2
    assert "Add 50 more" in words
    assert "at most 29% of rejects" in words
    assert "Warning" in promised([0.9] * 58, 5)[1]
    assert "Warning" not in promised([0.9] * 59, 5)[1]
    assert "Nothing can be promised" in promised([], 5)[1]


def test_pictures_of_one_part_count_once():
    outcomes = [(Example(None, "reject", "a part"), Prediction(score, None)) for score in (0.9, 0.6, 0.7)]
    assert scores_by_side(outcomes) == {"ok": [], "reject": [0.6]}


def test_parts_that_only_the_promise_rejects_go_to_review():
    low, high = promised([0.1, 0.99], 5, ok=[0.01, 0.8])[0].review
    assert [low <= score < high for score in (0.01, 0.07, 0.2, 0.8, 0.9)] == [False, True, True, True, False]
