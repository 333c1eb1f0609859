"""`make data`. The sources are generated trees in the real layouts."""

import json
import shutil
from pathlib import Path

import pytest

from data_prep.__main__ import main
from data_prep.specs.spec_file import load_spec
from tests.support.trees import SPEC, write_image, write_source

RAW = Path("data/raw")


@pytest.fixture(autouse=True)
def elpv(cwd):
    lines = []
    for number in range(16):
        write_image(RAW / "solar" / "images" / f"cell{number:04d}.png")
        lines.append(f"images/cell{number:04d}.png  {number % 4 / 3}  {'mono' if number < 8 else 'poly'}\n")
    (RAW / "solar" / "labels.csv").write_text("".join(lines))


def write_category(domain, category, folder):
    for _, sub in load_spec(domain).categories[category].subcategories():
        for number in range(3):
            write_image(RAW / domain / folder / (*sub.aliases, sub.name)[0] / f"{number:03d}.png")


def episodes(domain):
    return [
        count["episodes"] for count in json.loads(Path("data", domain, "manifest.json").read_text())["counts"].values()
    ]


def test_with_no_other_source_it_links_solar_and_says_how_to_get_the_rest(capsys):
    assert main(["domains"]) == 0
    assert Path("data/train.jsonl").readlink() == Path("solar/train.jsonl")
    said = capsys.readouterr().err
    assert all(words in said for words in ("mvtec.com", "radimagenet.com", "video: not built", "-> data/solar/train"))


def test_partial_sources_are_built_and_industrial_takes_the_link(capsys):
    write_category("industrial", "leather", "leather/test")
    write_category("industrial", "bottle", "bottle/test")
    write_image(RAW / "industrial" / "bottle" / "train" / "good" / "000.png")
    write_image(RAW / "industrial" / "bottle" / "ground_truth" / "contamination" / "000_mask.png")
    write_category("medical", "brain", "MR/brain")
    assert main(["domains"]) == 0
    assert episodes("industrial") == [6 * 3, 4 * 3]
    assert episodes("medical") == [0, 6 * 3]
    assert Path("data/train.jsonl").readlink() == Path("industrial/train.jsonl")
    assert "no folder for the categories cable, carpet, grid" in capsys.readouterr().err


def test_a_domain_of_the_users_own_can_be_chosen(cwd):
    write_source(cwd)[1].rename(RAW / "parts")
    (RAW / "parts.yaml").write_text(SPEC)
    assert main(["domains", "--domain", "parts"]) == 0
    assert Path("data/train.jsonl").readlink() == Path("parts/train.jsonl")
    assert not Path("data/solar").exists()


@pytest.mark.parametrize(
    ("domain", "message"),
    [("medical", "data/raw/medical: no such folder or file. Ask for"), ("nope", "no spec"), ("video", "Put UCF-Crime")],
)
def test_a_domain_that_cannot_be_built_leaves_the_link_alone(capsys, domain, message):
    assert main(["domains"]) == 0
    capsys.readouterr()
    assert main(["domains", "--domain", domain]) == 1
    assert message in capsys.readouterr().err
    assert Path("data/train.jsonl").readlink() == Path("solar/train.jsonl")


def test_an_archive_stands_for_its_folder():
    write_category("industrial", "leather", "leather/test")
    shutil.make_archive(str(RAW / "industrial"), "xztar", RAW / "industrial")
    shutil.rmtree(RAW / "industrial")
    assert main(["domains"]) == 0
    assert episodes("industrial") == [6 * 3, 0]
    assert Path("data/train.jsonl").readlink() == Path("industrial/train.jsonl")


def test_a_real_file_is_not_replaced_by_the_link():
    Path("data/train.jsonl").write_text("mine")
    assert main(["domains"]) == 1
    assert Path("data/train.jsonl").read_text() == "mine"
