"""A criterion and a station's store from commit 4e89a4b open whole.

criterion-1.tar.xz was made by that commit's commands, from drawn plates; never make it again with newer code. The
criterion was fitted with a crop and a promise, had a label changed, was restored, and got a stain marked OK at a
station. The two CSV files hold what that commit then gave.
"""

import csv
import io
import tarfile
from pathlib import Path

import pytest
from PIL import Image

from ccicl import Criterion, judge
from ccicl.__main__ import main
from tests.ccicl.inspection.conftest import table
from tests.ccicl.inspection.station.conftest import marks, serving

pytestmark = pytest.mark.slow
FILE, STAIN = Path("plates.criterion"), "new/stain/stain3.png"


@pytest.fixture(autouse=True)
def stored(cwd):
    with tarfile.open(Path(__file__).with_name("criterion-1.tar.xz")) as archive:
        archive.extractall(filter="data")


def shown(capsys):
    assert main(["criterion", "show", str(FILE)]) == 0
    return " ".join(capsys.readouterr().out.split())


def test_it_gives_the_same_verdicts_and_reading_leaves_it_as_it_is():
    before, content = table(), FILE.read_bytes()
    judge("new", criterion=FILE, out="verdicts.csv")
    assert [list(row.values())[:2] for row in table()] == [list(row.values())[:2] for row in before]
    assert {row["criterion"] for row in table()} == {"plates v4"}
    assert table()[2]["score"] == "0.0000"
    assert FILE.read_bytes() == content


def test_its_promise_is_made_again_and_never_quoted_stale(capsys):
    assert "With 95% confidence" not in shown(capsys)
    notes = " ".join(Criterion.load(FILE).notes)
    assert "checked again" in notes
    assert "at most 80% of rejects" in notes
    assert "6 examples are small copies" in notes


def test_saving_keeps_every_version_and_an_original_replaces_its_small_copy(capsys):
    before = shown(capsys).partition("Version")[2].rpartition("4 2")[0]
    assert "restored version 1" in before
    Criterion.load(FILE).with_examples(ok="ok").save(FILE)
    assert FILE.read_bytes().startswith(b"SQLite")
    after = shown(capsys)
    assert before in after
    assert "3 examples are small copies" in after
    assert "added examples 4 2" in after
    assert main(["criterion", "restore", str(FILE), "2"]) == 0
    verdict = Criterion.load(FILE).judge("reject/crack/crack0.png")
    assert (verdict.verdict, verdict.kind) == ("ok", "hairline")


def test_the_store_keeps_its_verdicts_pictures_and_marks():
    before = table("station.csv")
    with serving(files=[FILE.name]) as client:
        now = list(csv.DictReader(io.StringIO(client.get("/v1/verdicts.csv").text)))
        assert [{name: row[name] for name in before[0]} for row in now] == before
        newest = client.get("/page/state").json()["recent"][0]["plates"]
        for url in (f"pictures/{newest['picture']}", f"criteria/plates/examples/{newest['example']['id']}"):
            assert Image.open(io.BytesIO(client.get(f"/page/{url}").content)).format == "JPEG"
        assert [one["path"] for one in client.get("/page/corrections").json()] == [STAIN]
        assert client.delete(f"/page/criteria/plates/marks/{newest['picture']}").is_success
        assert set(marks(client)) == {""}
    assert Criterion.load(FILE).judge(STAIN).verdict == "reject"
