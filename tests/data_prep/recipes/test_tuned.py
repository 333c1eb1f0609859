"""The rows of the recipe `tuned`. tests/real_engines trains on them."""

from collections import Counter

from hypothesis import given

from ccicl_core.grouping import grouped
from data_prep.recipes.tuned import RECIPE
from tests.data_prep.episodes.test_episodes import builds
from tests.data_prep.recipes.test_wired import redrawn
from tests.support.trees import build_parts, rows_of, write_source


@given(builds())
def test_a_subcategory_has_one_label_in_an_episode_and_no_shot_gives_the_query_away(build):
    episodes, options = redrawn(RECIPE, build)
    for episode in episodes:
        query, shots, (context,) = episode.query, episode.shots, episode.contexts
        assert 1 <= len(set(shots)) == len(shots) <= options.shots + 3
        assert all(shot.group != query.group for shot in shots)
        assert {(shot.category, shot.view) for shot in shots} == {(query.category, query.view)}
        names = [sample.subcategory for sample in (*shots, query)]
        assert len(set(zip(names, [*context.labels, context.answer], strict=True))) == len(set(names))


def test_neither_counting_labels_nor_knowing_the_subcategory_tells_the_answer(cwd):
    write_source(cwd, per_folder=60)
    build_parts(recipe="tuned")
    rows = rows_of(split="train")
    commonest = [Counter(shot.label for shot in row.meta.shots[1:]).most_common(1)[0][0] for row in rows]
    assert 0.4 < sum(label == row.answer for label, row in zip(commonest, rows, strict=True)) / len(rows) < 0.6
    for alike in grouped(rows, lambda row: row.meta.subcategory).values():
        assert 0.3 < [row.answer for row in alike].count("Yes") / len(alike) < 0.7


def test_one_criterion_labels_the_same_pictures_by_their_tiers(source):
    build_parts(recipe="tuned")
    random = rows_of(split="train")
    build_parts(recipe="tuned", train_criterion="B")
    lenient = rows_of(split="train")
    assert [row.images for row in lenient] == [row.images for row in random]
    assert all((shot.label == "Yes") == (shot.subcategory == "crack") for row in lenient for shot in row.meta.shots)
    assert all(len(row.messages) == 2 * len(row.images) for row in (*lenient, *rows_of()))
