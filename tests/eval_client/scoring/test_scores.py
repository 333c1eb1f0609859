"""Equations 4 and 5, against values worked out on paper."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eval_client.scoring.scores import Outcome, Scores, score

WORDS = {"Y": "Yes", "N": "No", "?": None}


def outcomes(*pairs):
    """'YN>NY' is an episode whose truths are Yes, No and whose predictions are No, Yes."""
    return [Outcome(*(tuple(WORDS[letter] for letter in side) for side in pair.split(">"))) for pair in pairs]


def test_an_episode_counts_only_if_it_is_right_under_every_criterion():
    sensitive = outcomes("YN>YN", "YN>YY", "YN>NN", "YN>NY")  # 1 of 4
    invariant = outcomes("YY>YY", "NN>NN", "NN>NN", "YY>YN", "NN>YY", "NN>N?")  # 3 of 6
    # By request, 12 of these 20 answers are right. Overall is by episode: 4 of 10.
    assert score(sensitive + invariant) == Scores(cs=25, ci=50, overall=40, n_sensitive=4, n_invariant=6)


def test_a_model_that_flips_the_wrong_way_has_no_sensitivity():
    assert score(outcomes("YN>NY", "YN>NY", "YY>YY", "NN>NN")) == Scores(0, 100, 50, 2, 2)


def test_a_model_that_is_steadily_wrong_has_no_invariance():
    assert score(outcomes("YN>YN", "YY>NN", "NN>YY", "NN>YY")) == Scores(100, 0, 25, 1, 3)


def test_the_product_runs_over_any_number_of_criteria():
    assert score(outcomes("YYN>YYN", "YNN>YYN", "YYY>YYY", "NNN>NNY")) == Scores(50, 50, 50, 2, 2)


def test_a_share_of_no_episodes_is_undefined():
    assert score(outcomes("YY>YY")) == Scores(None, 100, 100, 0, 1)
    assert score([]) == Scores(None, None, None, 0, 0)


@given(st.lists(st.sampled_from([f"{a}{b}>{c}{d}" for a, b, c, d in product("YN", "YN", "YN?", "YN?")]), min_size=1))
def test_overall_is_the_mean_of_cs_and_ci_weighted_by_their_episodes(pairs):
    scores = score(outcomes(*pairs))
    weighted = (scores.cs or 0) * scores.n_sensitive + (scores.ci or 0) * scores.n_invariant
    assert scores.overall == pytest.approx(weighted / len(pairs))
