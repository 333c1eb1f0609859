"""Edits are kept, and damage to caches and media costs only time."""

import os
import shutil
from pathlib import Path

import pytest

from ccicl.__main__ import main as ccicl
from data_prep import DataError
from data_prep.building import folder
from eval_client.questions.row_file import load_rows
from tests.support.trees import build_parts, what_models_see

pytestmark = pytest.mark.slow


def zero_the_middle(path):
    content = path.read_bytes()
    third = len(content) // 3
    path.write_bytes(content[:third] + bytes(third) + content[2 * third :])


def before_resizing(monkeypatch, action):
    write_media = folder.write_media
    monkeypatch.setattr(folder, "write_media", lambda *arguments: (action(), write_media(*arguments)))


@pytest.mark.parametrize("is_during", [False, True])
def test_rows_that_were_edited_stay_and_the_advice_works(built, monkeypatch, is_during):
    def edit():
        (built / "train.jsonl").write_text("mine")

    with monkeypatch.context() as patch:
        before_resizing(patch, edit) if is_during else edit()
        with pytest.raises(DataError, match=r"train\.jsonl: has been edited, so it stays; move it away"):
            build_parts(seed=1)
    assert (built / "train.jsonl").rename("kept").read_text() == "mine"
    assert build_parts(seed=1)["options"]["seed"] == 1


def test_a_source_that_changes_during_a_build_is_not_stored_under_the_old_name(source, monkeypatch):
    build_parts(out="clean")  # The next build then knows each file without reading it.

    def overwrite():
        for path in Path("images/bolt/good").iterdir():
            shutil.copy("images/nut/crack/nut0_crack.png", path)

    before_resizing(monkeypatch, overwrite)
    with pytest.raises(DataError, match="changed during the build"):
        build_parts()
    assert all(
        one.read_bytes() == Path("clean/media", one.name).read_bytes() for one in Path("data/parts/media").iterdir()
    )


def test_a_damaged_cache_and_damaged_media_are_made_again(source, capsys):
    shutil.make_archive("images", "zip", "images")
    build_parts(root="images.zip")
    clean = what_models_see()
    for path in [*Path(os.environ["CCICL_CACHE"]).rglob("*"), *Path("data/parts/media").iterdir()]:
        if path.is_file() and path.name != "record":
            zero_the_middle(path)
    load_rows(Path("data/parts"))
    assert "differs from what the build wrote" in capsys.readouterr().err
    build_parts(root="images.zip")
    assert what_models_see() == clean


def test_the_cache_is_shown_and_pruned_but_for_paid_replies_and_other_files(source, capsys):
    shutil.make_archive("images", "zip", "images")
    build_parts(root="images.zip")
    cache = Path(os.environ["CCICL_CACHE"])
    (cache / "drafts").mkdir()
    (cache / "mine.txt").touch()
    assert ccicl(["cache"]) == 0
    assert "archives" in capsys.readouterr().out
    assert (cache / "unpacked").exists()
    assert ccicl(["cache", "--prune"]) == 0
    assert {path.name for path in cache.iterdir()} == {"drafts", "mine.txt"}
    assert ccicl(["cache", "--prune", "mine.txt"]) == 1
