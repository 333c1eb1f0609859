from collections import Counter
from dataclasses import replace
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from data_prep.rows import Message, Meta, Row
from eval_client.questions.row_file import RowFile, RowQuestion
from eval_client.questions.sample import sample
from tests.support.synthetic import TRUTHS

KINDS = st.lists(st.tuples(st.sampled_from(["nut", "bolt", "tile"]), st.sampled_from(list(TRUTHS))), min_size=1)


def rows_of(kinds):
    def question(number, category, subcategory, criterion, truth):
        meta = Meta(episode=str(number), criterion=criterion, category=category, subcategory=subcategory, shots=[])
        messages = [Message(role="user", content="?"), Message(role="assistant", content=truth)]
        return RowQuestion.of(Row(messages=messages, images=[], meta=meta), (), f"{number}{criterion}", "")

    episodes = (
        tuple(question(number, *kind, *pair) for pair in zip("AB", TRUTHS[kind[1]], strict=True))
        for number, kind in enumerate(kinds)
    )
    return RowFile(Path("rows"), tuple(episodes))


def names(rows):
    return {episode[0].row.meta.episode for episode in rows.episodes}


@given(KINDS, st.integers(1, 30), st.integers(0, 99))
def test_a_sample_has_whole_episodes_holds_each_smaller_one_and_ignores_the_files_order(kinds, limit, seed):
    rows = rows_of(kinds)
    drawn = sample(rows, limit, seed)
    assert len(drawn.episodes) == min(limit, len(kinds))
    assert all(episode in rows.episodes for episode in drawn.episodes)
    assert names(drawn) <= names(sample(rows, limit + 1, seed))
    assert names(drawn) == names(sample(replace(rows, episodes=rows.episodes[::-1]), limit, seed))


SKEWED = [("nut", "good")] * 30 + [("nut", "stain")] * 20 + [("nut", "crack")] * 10
SKEWED += [("bolt", "good")] * 10 + [("bolt", "stain")] * 70 + [("bolt", "scratch")] * 10 + [("bolt", "crack")] * 50
ROWS = rows_of(SKEWED)


@given(st.integers(1, 199), st.integers(0, 99))
def test_every_sub_category_gets_about_its_share(limit, seed):
    drawn = Counter(SKEWED[int(name)] for name in names(sample(ROWS, limit, seed)))
    assert all(abs(drawn[kind] - count * limit / 200) < 2 for kind, count in Counter(SKEWED).items())


def test_another_seed_draws_other_episodes():
    assert names(sample(ROWS, 20, 1)) == names(sample(ROWS, 20, 1)) != names(sample(ROWS, 20, 2))
