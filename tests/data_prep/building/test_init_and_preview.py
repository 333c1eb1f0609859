"""From a folder to a spec, and from there to a picture."""

import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from data_prep import build
from data_prep.__main__ import main
from data_prep.building import preview_sheet as sheet
from data_prep.files.text import match_key
from data_prep.specs.spec_file import load_spec
from tests.support.trees import rows_of, write_image


def tiers(spec="images.yaml"):
    return {(name, sub.name): tier for name, tier, sub in load_spec(spec).subcategories()}


def test_init_writes_a_draft_that_builds_and_never_replaces_a_file(source, capsys):
    assert main(["init", "images"]) == 0
    assert "build images.yaml --root images --out data/images" in capsys.readouterr().err
    guesses = {"good": "normal", "stain": "minor", "scratch": "minor", "crack": "severe"}
    assert tiers() == {(name, sub): tier for name in ("bolt", "nut") for sub, tier in guesses.items()}
    manifest = build("images.yaml", root="images", out="out", image_size=32)
    assert [count["episodes"] for count in manifest["counts"].values()] == [16, 16]
    assert "its tiers are guesses" in manifest["warnings"][0]
    Path("images.yaml").write_text("edited")
    assert main(["init", "images"]) == 1
    assert Path("images.yaml").read_text() == "edited"


@pytest.mark.parametrize(
    "pattern",
    [
        "{0}/{1}.png",
        "{0}/monday/{1}.png",
        "bolt/test/{0}/{1}.png",
        "test/{0}/{1}.png",
        "download/all/bolt/{0}/{1}.png",
    ],
)
def test_init_finds_one_category_in_any_layout(cwd, pattern):
    for name in ("OK", "no. 7", "yes"):
        for number in range(7):
            write_image(Path("images", pattern.format(name, number)))
    assert main(["init", "images"]) == 0
    assert {name: tier for (_, name), tier in tiers().items()} == {"OK": "normal", "no. 7": "minor", "yes": "severe"}
    counts = build("images.yaml", root="images", out="out", image_size=32)["counts"]
    assert [sum(line["images"] for line in split["subcategories"]) for split in counts.values()] == [15, 6]


@pytest.mark.parametrize(
    "splits",
    [{"Testing": "test", "Training": "train"}, {"line1/bolt": "train", "line1/nut": "train", "line2/nut": "test"}],
)
def test_init_keeps_a_split_that_is_there_and_finds_categories_that_lie_deeper(cwd, splits):
    for category in splits:
        for name in ("good", "stain", "crack"):
            for number in range(2):
                write_image(Path("images", category, name, f"{number}.png"))
    assert main(["init", "images"]) == 0
    assert {name: category.split for name, category in load_spec("images.yaml").categories.items()} == splits
    assert len(build("images.yaml", root="images", out="out", image_size=32)["warnings"]) == 1  # that it is a draft


NAMES = st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1).map(str.strip).filter(match_key)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.lists(NAMES | st.sampled_from(["good", "ok", "crack", "hole", "null", "~"]), min_size=3, unique_by=match_key))
def test_any_labels_in_a_table_come_back_from_the_spec_as_they_were(cwd, names):
    quoted = [name.replace('"', '""') for name in names]
    Path("images.csv").write_text("path,label\n" + "".join(f'a.png,"{name}"\n' for name in quoted))
    Path("images.yaml").unlink(missing_ok=True)
    assert main(["init", "images.csv"]) == 0
    assert {name for _, name in tiers()} == set(names)


def test_init_looks_into_a_folder_of_defects_but_takes_none_for_normal(source, capsys):
    Path("images/bolt/bad").mkdir()
    for name in ("stain", "scratch", "crack"):
        Path("images/bolt", name).rename(f"images/bolt/bad/{name}")
    shutil.rmtree("images/nut/good")
    assert main(["init", "images"]) == 0
    assert {name for _, name in tiers()} == {"good", "bad/stain", "bad/scratch", "bad/crack"}
    assert "nut: left out, with no normal class" in capsys.readouterr().err


def test_two_tiers_point_to_judge(source, capsys):
    for name in ("stain", "scratch"):
        shutil.rmtree(f"images/bolt/{name}")
    assert main(["init", "images/bolt"]) == 1
    assert "ccicl judge" in capsys.readouterr().err
    assert not Path("bolt.yaml").exists()


@pytest.mark.parametrize("arguments", [["data/parts"], ["parts.yaml", "--root", "images", "--image-size", "32"]])
def test_a_preview_shows_the_rows_own_images_and_marks_the_labels_that_change(built, arguments):
    assert main(["preview", *arguments, "--episodes", "1"]) == 0
    picture = Image.open("preview.png")
    row = next(row for row in rows_of() if row.meta.tier == "minor")
    changes = [shot.subcategory == "stain" for shot in row.meta.shots] + [True]
    for place, (image, marked) in enumerate(zip(row.images, changes, strict=True)):
        middle = sheet.MARGIN + place * (sheet.TILE + sheet.GAP) + 3 * sheet.GAP * (place == 3) + sheet.TILE // 2
        expected = Image.open(image).resize((sheet.TILE, sheet.TILE), Image.Resampling.LANCZOS).getpixel((112, 112))
        assert picture.getpixel((middle, sheet.LINE + sheet.GAP // 2 + 112)) == expected
        assert (picture.getpixel((middle, picture.height - 2 * sheet.LINE)) != (255, 255, 255)) == marked


def test_a_preview_replaces_only_an_earlier_preview(built, capsys):
    assert [main(["preview", "data/parts", "--episodes", "1"]) for _ in range(2)] == [0, 0]
    assert main(["preview", "data/parts", "--out", "images/nut/good/nut0_good.png"]) == 1
    assert "not an earlier preview" in capsys.readouterr().err
