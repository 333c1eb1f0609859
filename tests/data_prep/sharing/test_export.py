"""`python -m data_prep export`, and reading an export."""

import shutil
from pathlib import Path

import pytest
import yaml

from ccicl.training.rows import TrainingRows
from data_prep import DataError
from data_prep.__main__ import main
from eval_client.questions.row_file import load_rows
from tests.support.trees import SPEC, build_parts, snapshot

RECIPE = "def same(episodes, samples, rng):\n    return episodes\n"


def export(data="data/parts", out="shared"):
    return main(["export", str(data), "--out", out])


def test_a_moved_export_gives_the_same_rows_and_holds_no_path(source, cwd):
    Path("mine.py").write_text(RECIPE)
    build_parts(root=cwd / "images", out=cwd / "data/parts", recipe=f"py:{cwd}/mine.py:same")
    tests, training = load_rows(Path("data/parts")), TrainingRows.load(Path("data/parts")).content
    assert export(cwd / "data/parts") == 0
    for folder in ("data", "images"):
        shutil.rmtree(folder)
    moved = Path("shared").rename("moved")
    again = load_rows(moved)
    assert (again.fingerprint, again.doubt, again.path) == (tests.fingerprint, None, moved / "test.jsonl")
    assert TrainingRows.load(moved).content == training
    files = snapshot(moved) | snapshot(Path(again.questions[0].images[0]).parents[1])
    assert [name for name, content in files.items() if cwd.name.encode() in content] == []


@pytest.mark.parametrize(
    ("credit", "licence"),
    [("", "other"), ("Do not pass the images on.", "other"), ("By <b>us</b>, CC BY-SA 4.0.", "cc-by-sa-4.0")],
)
def test_the_card_has_the_credit_and_baselines_and_an_unknown_licence_gets_a_warning(source, capsys, credit, licence):
    Path("parts.yaml").write_text(f"{SPEC}credit: '{credit}'\n")
    build_parts()
    assert export() == 0
    _, front, card = Path("shared/README.md").read_text().split("---\n", 2)
    assert yaml.safe_load(front)["license"] == licence
    assert ("may forbid sharing" in capsys.readouterr().err) == (licence == "other")
    assert "| majority label | 50.0 |" in card
    assert credit.replace("<", r"\<").replace(">", r"\>") in card


def test_cut_rows_keep_their_doubt_through_an_export(built):
    rows = built / "test.jsonl"
    rows.write_bytes(b"".join(rows.read_bytes().splitlines(keepends=True)[2:]))
    assert export() == 0
    assert "edited or cut" in load_rows(Path("shared")).doubt


def test_it_replaces_nothing_and_a_damaged_file_is_named(built, capsys):
    assert (export(), export()) == (0, 1)
    assert "shared: is there already" in capsys.readouterr().err
    Path("shared/data/test-00000.parquet").write_bytes(b"cut")
    with pytest.raises(DataError, match=r"test-00000\.parquet: is missing, or not the file that was exported"):
        load_rows(Path("shared"))


def test_an_export_on_the_hub_is_named_by_its_address(built, monkeypatch):
    export()
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda name, **_: {"me/parts": Path("shared").absolute()}[name]
    )
    assert load_rows(Path("hf://me/parts")).fingerprint == load_rows(built).fingerprint
    with pytest.raises(DataError, match="hf://me/other: cannot be downloaded"):
        load_rows(Path("hf://me/other"))
