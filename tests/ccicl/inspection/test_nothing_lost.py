"""`ccicl judge` keeps a user's corrections, and passes on what is doubtful."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ccicl import Criterion, judge
from ccicl.inspection.outputs.table_file import locked_table
from ccicl_core.files import as_csv
from data_prep import DataError
from tests.ccicl.inspection.conftest import table
from tests.support.fake_server import completion

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("plate_folders")]
OUT = Path("verdicts.csv")


def run(files="new/good", **flags):
    return judge(files, ok="ok", reject="reject", out=OUT, self_check=False, **{"method": "nearest-shot"} | flags)


def test_corrections_stay_without_their_sheet_and_when_made_during_a_run(server):
    run()
    before = OUT.read_bytes()
    server.respond = lambda body: (OUT.write_text("mine"), completion("No"))[1]
    with pytest.raises(DataError, match="has been edited"):
        run(method=None, endpoint=server.url)
    assert OUT.read_text() == "mine"
    OUT.write_bytes(before.replace(b",ok,", b",reject,"))
    Path("verdicts.html").unlink()
    with pytest.raises(DataError, match="has been edited"):
        run()


def test_two_runs_cannot_share_their_verdicts():
    with locked_table(OUT), pytest.raises(DataError, match="another run is using it"):
        run()


def test_the_same_command_works_after_a_full_disk(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    run()
    with monkeypatch.context() as patch:
        patch.setattr("ccicl.inspection.judging.write_sheet", full)
        with pytest.raises(OSError, match="No space"):
            run("new")
    assert len(run("new").verdicts) == len(table())


def test_a_doubt_about_the_model_is_in_the_table_and_the_sheet_also_when_replies_are_reused(server):
    server.respond_to_all(lambda body: (200, completion("No")[1] | {"model": "zebra"}))
    for _ in range(2):
        run(method=None, endpoint=server.url)
        assert all("name zebra" in row["criterion"] for row in table())
        assert "name zebra" in Path("verdicts.html").read_text()


def test_damaged_embeddings_change_no_verdict(monkeypatch):
    monkeypatch.setenv("CCICL_CACHE", "own-cache")
    before = run().verdicts
    files = list(Path(os.environ["CCICL_CACHE"], "patches").iterdir())
    for file in files:
        file.write_bytes(file.read_bytes()[:4096].ljust(file.stat().st_size, b"\0"))
    assert files
    assert run().verdicts == before


def test_a_saved_criterion_keeps_the_scale_of_its_16_bit_examples():
    noise = np.random.default_rng(0).integers(0, 200, (32, 32), np.uint16)
    for name, level in (("dim", 3800), ("bright", 16000)):
        Path(name).mkdir()
        Image.fromarray(noise + level).save(f"{name}/a.png")
    Criterion.fit(ok="dim", reject="bright", method="nearest-shot", self_check=False).save("deep.criterion")
    verdict = Criterion.load("deep.criterion").judge(noise + 3800)
    assert (verdict.verdict, verdict.score) == ("ok", 0)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_way_of_splitting_a_table_finds_a_formula(delimiter):
    text = as_csv([["a;=1;\t=2", "b;=1;", 'c;"=1', "d\n=1", "e\t@x"]])
    cells = [cell for row in csv.reader(text.splitlines(), delimiter=delimiter) for cell in row]
    assert [cell for cell in cells if cell.startswith(("=", "@"))] == []
    assert next(csv.reader([text]))[0] == "a;=1;\t=2"
