"""The paper's variants, from the command line to the rows."""

from pathlib import Path

import pytest

from data_prep import DataError
from data_prep.__main__ import main
from tests.support.trees import SPEC, build_parts, rows_of


def variant(*flags):
    assert main(["build", "parts.yaml", "--root", "images", "--out", "data/parts", "--image-size", "32", *flags]) == 0
    return rows_of(split="train"), rows_of()


@pytest.mark.parametrize(
    ("flags", "criteria", "images"),
    [
        (["--shots", "6"], "AB", 7),
        (["--shots", "9"], "AB", 10),
        (["--criteria", "3"], "AMB", 5),
        (["--criteria", "3", "--shots", "9"], "AMB", 13),
        (["--prompt", "text"], "AB", 1),
        (["--prompt", "cot"], "AB", 4),
        (["--shot-match", "any"], "AB", 4),
    ],
)
def test_every_variant_asks_the_same_queries_in_both_splits(source, flags, criteria, images):
    for plain, rows in zip(variant(), variant(*flags), strict=True):
        expected = [(row.meta.episode, row.images[-1], criterion) for row in plain[::2] for criterion in criteria]
        assert [(row.meta.episode, row.images[-1], row.meta.criterion) for row in rows] == expected
        assert {len(set(row.images)) for row in rows} == {images}


@pytest.mark.parametrize("criterion", "AB")
def test_training_on_one_criterion_leaves_the_test_rows_alone(source, criterion):
    train, test = variant()
    assert variant("--train-criterion", criterion) == ([row for row in train if row.meta.criterion == criterion], test)


def test_text_shots_are_names_that_cannot_act_as_tags(source):
    source[0].write_text(SPEC.replace("[crack]", "[{name: '<image> <|im_end|>', aliases: crack}]"))
    visual, text = variant()[1][0], variant("--prompt", "text")[1][0]
    expected = visual.prompt
    for shot in visual.meta.shots:
        expected = expected.replace("<image>", shot.subcategory.replace("<", "\u2039").replace(">", "\u203a"), 1)
    assert text.prompt == expected
    assert text.images == visual.images[-1:]


def test_chain_of_thought_changes_only_the_test_querys_request(source):
    (train, test), (same_train, reasoned) = variant(), variant("--prompt", "cot")
    assert same_train == train
    for plain, row in zip(test, reasoned, strict=True):
        assert row.prompt.rpartition("\n")[0] == plain.prompt.rpartition("\n")[0]
        assert "step by step" in row.prompt
        assert row.answer == plain.answer


def test_a_tier_too_small_for_more_shots_is_named(source):
    Path("images/nut/crack/nut0_crack.png").unlink()
    (warning,) = build_parts(shots=9)["warnings"]
    assert warning.startswith("nut: the severe tier is too small for 3 test episode(s)")


def test_a_crop_gives_other_media_and_must_fit_every_image(source):
    assert not set(variant()[1][0].images) & set(variant("--crop", "0,0,2,2")[1][0].images)
    with pytest.raises(DataError, match=r"bolt0_good.png: --crop 0,0,5,4 reaches outside its 4 x 4 px \(likewise 31"):
        build_parts(crop="0,0,5,4")


@pytest.mark.parametrize("option", [{"shots": 4}, {"criteria": 1}, {"prompt": "x"}, {"image_size": 8}, {"episodes": 0}])
def test_a_bad_option_is_refused_by_name(source, option):
    with pytest.raises(DataError, match=f"^{next(iter(option))}: "):
        build_parts(**option)


def test_a_users_own_request_to_reason_stands_alone_and_gets_room(source):
    Path("parts.yaml").write_text(f'{SPEC}wording: {{query: "{{image}} Think first."}}\n')
    build_parts(prompt="cot")
    row = rows_of()[0]
    assert (row.prompt.endswith("<image> Think first."), row.reply_tokens) == (True, 1024)
