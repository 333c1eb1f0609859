"""The controls' rows."""

from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from PIL import Image

from ccicl_core.grouping import grouped
from data_prep import DataError
from data_prep.__main__ import main
from data_prep.episodes.crossed import crossed_episodes
from data_prep.options import BuildOptions
from data_prep.specs.criteria import Kind
from tests.data_prep.episodes.test_episodes import SPEC as PROPERTY_SPEC
from tests.data_prep.episodes.test_episodes import builds
from tests.support.clips import build_clips
from tests.support.trees import SPEC, build_parts, origins, rows_of


def both(control, **options):
    """The plain test rows, each with its control's."""
    build_parts(**options)
    plain, train = rows_of(), rows_of(split="train")
    build_parts(control=control, **options)
    assert rows_of(split="train") == train
    assert {row.meta.control for row in rows_of()} == {control}
    return list(zip(plain, rows_of(), strict=True))


def labels(row):
    written = [line.removeprefix("Answer: ") for line in row.prompt.splitlines() if line.startswith("Answer: ")]
    assert written == [shot.label for shot in row.meta.shots]
    return written


def is_blank(path):
    with Image.open(path) as image:
        return len(image.getcolors(1) or ()) == 1


def crossed(build, **changes):
    options = BuildOptions(**{**build[1], "criteria": 2, **changes})
    return crossed_episodes(build[0], PROPERTY_SPEC, options, lambda line: None)


@pytest.mark.parametrize(("control", "blanks"), [("blank-shots", [1, 1, 1, 0]), ("blank-query", [0, 0, 0, 1])])
def test_blanking_changes_those_images_and_nothing_else(source, control, blanks):
    for plain, row in both(control):
        assert row.messages == plain.messages
        assert [is_blank(path) for path in row.images] == blanks
        assert [one != other for one, other in zip(plain.images, row.images, strict=True)] == blanks


def test_flipped_labels_swap_the_right_answers_too(source):
    for plain, row in both("flipped-labels"):
        assert row.images == plain.images
        assert all(a != b for a, b in zip([*labels(row), row.answer], [*labels(plain), plain.answer], strict=True))


@pytest.mark.parametrize("options", [{}, {"shots": 6, "criteria": 3}])
def test_shuffled_labels_keep_their_counts_and_the_answers_but_never_their_places(source, options):
    for plain, row in both("shuffled-labels", **options):
        assert row.images == plain.images
        assert row.answer == plain.answer
        assert sorted(labels(row)) == sorted(labels(plain))
        assert labels(row) != labels(plain)


def test_crossed_rows_swap_two_labels_and_ask_both_kinds_equally(source):
    flags = ["--root", "images", "--out", "data/parts", "--image-size", "32", "--control", "crossed"]
    assert main(["build", "parts.yaml", *flags]) == 0
    flagged = {"A": {"stain", "crack"}, "B": {"scratch", "crack"}}
    for row in rows_of():
        names = [origins()[path]["subcategory"] for path in row.images]
        assert sorted(names[:-1]) == ["crack", "good", "scratch", "stain"]
        assert [*labels(row), row.answer] == ["Yes" if name in flagged[row.meta.criterion] else "No" for name in names]
    assert Counter(row.meta.subcategory for row in rows_of()) == {"stain": 8, "scratch": 8}


@given(builds())
def test_crossed_episodes_are_twins_with_shots_from_outside_both_groups(build):
    episodes = crossed(build)
    assert len({one.name for one in episodes}) == len({one.query for one in episodes}) == len(episodes)
    for first, second in grouped(episodes, lambda one: (one.query.category, one.name.rpartition("/")[2])).values():
        assert first.shots == second.shots
        assert [one.answer for one in (*first.contexts, *second.contexts)] == ["Yes", "No", "No", "Yes"]
        assert not {first.query.group, second.query.group} & {shot.group for shot in first.shots}
        assert len({(one.category, one.view) for one in (first.query, second.query, *first.shots)}) == 1
        places = Counter(shot.subcategory if shot.kind is Kind.SENSITIVE else shot.kind for shot in set(first.shots))
        assert places == dict.fromkeys(
            [Kind.NORMAL, Kind.SEVERE, first.query.subcategory, second.query.subcategory], build[1]["shots"] // 3
        )
        assert [one.labels for one in first.contexts] == [one.labels for one in second.contexts]
        assert all(one.labels.count("Yes") == len(first.shots) / 2 for one in first.contexts)


@given(builds())
def test_a_limit_keeps_whole_twins_of_a_larger_build(build):
    every = crossed(build)
    assert crossed(build, episodes=5) == every[:4]


def test_a_blanked_clip_keeps_its_number_of_frames(cwd):
    build_clips("out", control="crossed+blank-shots", episodes=2, image_size=32)
    assert [is_blank(path) for path in rows_of("out")[0].images] == [True] * 64 + [False] * 16


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"control": "crossed"}, "parts.yaml: --control crossed needs a test category with two in-between"),
        ({"control": "crossed", "criteria": 3}, "takes no --criteria 3"),
        ({"control": "crossed", "episodes": 1}, "2 or more"),
        ({"control": "blank-shots", "prompt": "text"}, "--prompt text has none"),
        ({"control": "blank"}, "^control: "),
    ],
)
def test_a_control_that_cannot_be_built_is_explained(source, options, message):
    source[0].write_text(SPEC.replace(" moderate: [scratch],", ""))
    with pytest.raises(DataError, match=message):
        build_parts(**options)
    assert not Path("data").exists()
