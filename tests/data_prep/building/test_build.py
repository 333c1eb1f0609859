"""`python -m data_prep build`, from folders to files."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

from data_prep import DataError, build
from data_prep.__main__ import main
from data_prep.problems import InputReport
from data_prep.rows import read_rows
from data_prep.sources import elpv
from data_prep.sources.root import Root
from tests.support.trees import SPEC, build_parts, origins, snapshot, what_models_see, write_image, write_source


def test_a_build_holds_rows_that_swift_can_read_and_a_manifest_of_them(source):
    assert main(["build", "parts.yaml", "--root", "images", "--out", "./out"]) == 0
    rows = [json.loads(line) for line in Path("out/test.jsonl").read_text().splitlines()]
    assert [row["meta"]["criterion"] for row in rows] == ["A", "B"] * 16
    assert {row["meta"]["category"] for row in rows} == {"nut"}
    assert all(row.keys() == {"messages", "images", "meta"} for row in rows)
    images = {image for row in rows for image in row["images"]}
    assert all(image.startswith("./out/media/") and Image.open(image).size == (448, 448) for image in images)
    seen_by_model = json.dumps([(row["messages"], row["images"]) for row in rows])
    assert not any(word in seen_by_model for word in ("nut", "good", "stain", "scratch", "crack"))

    manifest = json.loads(Path("out/manifest.json").read_text())
    assert manifest["format"] == 1
    assert manifest["counts"]["train"]["episodes"] == 16
    assert manifest["warnings"] == []
    assert manifest["hashes"]["test.jsonl"] == hashlib.sha256(Path("out/test.jsonl").read_bytes()).hexdigest()


@pytest.mark.slow
def test_the_same_seed_gives_the_same_bytes_in_any_process_and_another_seed_does_not(source, cwd):
    def run(hash_seed, seed):
        shutil.rmtree("out", ignore_errors=True)
        command = [sys.executable, "-m", "data_prep", "build", "parts.yaml", "--root", "images", "--out", "out"]
        environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
        subprocess.run([*command, "--seed", seed, "--image-size", "32"], env=environment, check=True)
        return snapshot(cwd / "out")

    first = run("1", "42")
    assert run("2", "42") == first
    assert run("1", "43")[Path("test.jsonl")] != first[Path("test.jsonl")]


def test_folders_as_people_keep_them_give_the_same_rows(built, source):
    clean, root = what_models_see(built), source[1]
    (root / "nut" / "good").rename(root / "nut" / "Go_od")
    (root / "nut" / "crack").rename(root / "nut" / "monday")
    (root / "nut" / "crack").mkdir()
    (root / "nut" / "monday").rename(root / "nut" / "crack" / "monday")
    (root / "nut" / "crack" / "loop").symlink_to(root / "nut" / "crack")
    (root / "bolt" / "good" / "bolt0_good.png").rename(root / "bolt" / "good" / "bolt0_good.PNG")
    for litter in (".DS_Store", "._bolt0_good.png", "Thumbs.db"):
        (root / "bolt" / "good" / litter).write_bytes(b"litter")
    shutil.rmtree(built)
    build_parts()
    assert what_models_see(built) == clean


def test_nothing_is_left_out_in_silence(source, capsys):
    root = source[1]
    write_image(root / "nut" / "[bold]dent" / "1.png")
    write_image(root / "nut" / "loose.png")
    (root / "nut" / "good" / "photo.cr2").write_bytes(b"")
    shutil.copy(root / "nut" / "good" / "nut0_good.png", root / "nut" / "good" / "twin.png")
    shutil.copy(root / "nut" / "crack" / "nut0_crack.png", root / "bolt" / "good" / "both.png")
    manifest = build_parts()
    said = capsys.readouterr().err
    for name in ("[bold]dent", "loose.png", "photo.cr2", "twin.png", "both.png"):
        assert name in said
    found = {
        (line["category"], line["subcategory"]): line["images"] for line in manifest["counts"]["test"]["subcategories"]
    }
    assert found["nut", "good"] == 4
    assert found["nut", "crack"] == 3


def test_a_share_divides_one_category_and_keeps_groups_together(cwd):
    spec = SPEC.replace("split: train", "split: 0.7").replace("  nut", "# nut") + "group: '^(bolt\\d+)_'\n"
    write_source(cwd, spec.replace("^(", "(?i)^("), per_folder=10)
    for path in list(Path("images/bolt/crack").iterdir()):
        path.rename(path.with_name(path.name.upper()))
    counts = build_parts()["counts"]
    assert [[line["images"] for line in counts[split]["subcategories"]] for split in counts] == [[7] * 4, [3] * 4]
    train, test = ({i for row in read_rows(Path(f"data/parts/{split}.jsonl")) for i in row.images} for split in counts)
    assert not train & test
    assert len({(Path(line["path"]).name[:5].lower(), line["split"]) for line in origins().values()}) == 10


def test_missing_and_empty_folders_are_all_named_with_what_was_found(source):
    (source[1] / "nut" / "crack").rename(source[1] / "nut" / "cracks")
    shutil.rmtree(source[1] / "bolt" / "good")
    (source[1] / "bolt" / "good").mkdir()
    with pytest.raises(DataError, match=r"(?s)good: holds no images.*sub-category 'crack'; found cracks, good"):
        build_parts()


@pytest.mark.parametrize(("keep", "cause"), [(0, "not an image"), (60, "cannot be read")])
def test_damaged_images_are_all_named_and_the_last_build_stays(built, source, keep, cause):
    before = snapshot(built)
    for path in (source[1] / "nut" / "stain" / "nut1_stain.png", source[1] / "nut" / "stain" / "nut2_stain.png"):
        path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(DataError, match=f"(?s)nut1_stain.png: {cause}.*nut2_stain.png: {cause}"):
        build_parts()
    assert snapshot(built) == before


def test_a_tier_too_small_to_give_shots_is_named(cwd):
    write_source(cwd, per_folder=1)
    with pytest.raises(DataError, match=r"(?s)no episode can be built.*bolt0_good\.png: not a query"):
        build_parts()


@pytest.mark.parametrize("name", ["train.jsonl", "manifest.json", "sources.jsonl"])
def test_a_users_own_file_is_never_replaced(source, capsys, name):
    Path("mine").mkdir()
    Path("mine", name).write_text("{}")
    assert main(["build", "parts.yaml", "--root", "images", "--out", "mine"]) == 1
    assert f"mine/{name}: not from a build" in capsys.readouterr().err
    assert snapshot(Path("mine")) == {Path(name): b"{}"}


@pytest.mark.slow
def test_solar_trains_on_poly_and_tests_on_mono_and_gives_credit(cwd, capsys):
    counts = build("solar", out="solar", image_size=32)["counts"]
    found = [[(line["category"], line["images"]) for line in counts[split]["subcategories"]] for split in counts]
    assert found == [[("poly", n) for n in (920, 178, 50, 402)], [("mono", n) for n in (588, 117, 56, 313)]]
    tiers = Counter(row.meta.tier for row in read_rows(Path("solar/test.jsonl")) if row.meta.criterion == "A")
    assert tiers == {"normal": 87, "minor": 117, "moderate": 56, "severe": 86}
    assert "not for commercial use" in capsys.readouterr().err


@pytest.mark.slow
def test_cells_are_tested_on_an_unseen_make_and_their_kinds_agree_with_the_authors_grades(cwd, capsys):
    counts = build("cells", out="cells", image_size=32)["counts"]
    makes = [{line["category"] for line in counts[split]["subcategories"]} for split in ("train", "test")]
    assert makes == [{"make_a", "make_c"}, {"make_b"}]
    assert "model-labelled" in capsys.readouterr().err
    root = elpv.fetch()
    grades = {one.path: one.subcategory for one in elpv.list_items(Root.scan(root), None, InputReport())}
    cells = elpv.by_kind(root)
    assert len({one.path for one in cells}) == len(cells)
    assert Counter((one.subcategory == "functional", grades[one.path]) for one in cells) == {
        (True, "functional"): 110,
        (False, "defective"): 173,
    }


def test_a_share_rounds_to_the_nearest_number_of_groups(cwd):
    write_source(cwd, SPEC.replace("split: train", "split: 0.7") + "group: '^([a-z]+\\d)_'\n", per_folder=6)
    for path in list(Path("images/bolt").glob("*/*")):
        for shot in "bcde":
            write_image(path.with_stem(path.stem + shot))
    lines = build_parts()["counts"]["train"]["subcategories"]
    assert [line["images"] for line in lines] == [4 * 5] * 4


def test_a_small_limit_over_several_categories_keeps_both_normal_and_severe_queries(cwd):
    write_source(cwd, SPEC.replace("split: train", "split: test"))
    build_parts(episodes=4)
    assert {row.meta.tier for row in read_rows(Path("data/parts/test.jsonl"))} == {"normal", "minor", "severe"}


def test_what_a_layout_or_a_format_loses_is_named(source):
    Path("images/nut").rename("test")
    write_image(Path("images/nut/train/good/1.png"))
    Path("test").rename("images/nut/test")
    Image.new("I;16", (4, 4), 900).save("images/bolt/good/deep.png")
    Image.new("L", (4, 4)).save("images/bolt/good/pages.tif", save_all=True, append_images=[Image.new("L", (4, 4))])
    layout, blank, pages, deep = build_parts()["warnings"]
    assert layout == "images/nut: left out folders that the spec does not name: train"
    assert "deep.png: has more than 8 bits. By the values in all of bolt, 0 is taken as black and 4,095" in deep
    assert "pages.tif: has several pages" in pages
    assert "deep.png: is blank" in blank


def test_a_build_cannot_go_among_its_own_sources(source):
    with pytest.raises(DataError, match="lies among the source images"):
        build("parts.yaml", root="images", out="images/bolt/good/built")
