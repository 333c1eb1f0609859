from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccicl.inspection.methods.decisions import Decision
from ccicl.inspection.methods.threshold import Threshold

USUAL = Threshold(reject_from=0.5, review=(0.3, 0.7))
scores = st.floats(0, 1)


def decision(score):
    return Decision(None, "reject" if score >= 0.5 else "ok", score, None, score)


def checked(side, values, group=None):
    return [(SimpleNamespace(side=side, group=group or place), decision(one)) for place, one in enumerate(values)]


@given(st.lists(scores, max_size=40), st.lists(scores, max_size=40), st.floats(0.1, 99), scores, scores)
def test_scores_keep_their_order_and_the_boundary_stays_at_a_half(ok, rejects, percent, first, second):
    threshold, _ = USUAL.tightened(checked("ok", ok) + checked("reject", rejects), percent)
    low, high = (threshold.applied(decision(one)) for one in sorted([first, second]))
    assert 0 <= low.score <= high.score <= 1
    assert (low.verdict == "reject") == (low.score >= 0.5)
    assert low.score >= min(first, second) - 1e-12


@pytest.mark.parametrize(("count", "percent"), [(14, 20), (29, 10), (100, 10)])
def test_the_promise_holds_19_times_in_20_and_is_not_far_too_careful(count, percent):
    """Scores are uniform, so a threshold is the true rate of escapes."""
    draws = np.random.default_rng(0).random((300, count))
    rates = [USUAL.tightened(checked("reject", one), percent)[0].reject_from for one in draws]
    assert 0.92 <= np.mean(100 * np.array(rates) <= percent) <= 0.995


def test_too_few_examples_are_told_what_can_be_promised_and_how_many_more_it_takes():
    threshold, words = USUAL.tightened(checked("reject", [0.2] + [0.9] * 8), 5)
    assert threshold.reject_from == 0.2
    assert "Add 50 more" in words
    assert "at most 29% of rejects" in words
    assert "Warning" in USUAL.tightened(checked("reject", [0.9] * 58), 5)[1]
    assert "Warning" not in USUAL.tightened(checked("reject", [0.9] * 59), 5)[1]
    assert "Add 58 more" in USUAL.tightened(checked("reject", [0.9] * 59, group="one part"), 5)[1]
    assert "Nothing can be promised" in USUAL.tightened([], 5)[1]


def test_parts_that_only_the_promise_rejects_go_to_review():
    threshold, _ = USUAL.tightened(checked("ok", [0.01, 0.8]) + checked("reject", [0.1, 0.99]), 5)
    reviews = [bool(threshold.applied(decision(one)).review) for one in (0.01, 0.07, 0.2, 0.8, 0.9)]
    assert reviews == [False, True, True, True, False]
