"""A criterion's file, its commands and its class, with the real DINOv2-small."""

import json
import shutil
import sqlite3
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ccicl import Criterion, judge
from ccicl.__main__ import main
from ccicl_core.vision.encoders.dinov2 import Dinov2
from data_prep import DataError
from eval_client import EvalError
from tests.ccicl.inspection.conftest import table
from tests.support.fake_server import completion
from tests.support.plates import draw_plate

pytestmark = pytest.mark.slow
STAIN = "new/stain/stain3.png"


@pytest.fixture
def run(criteria, capsys):
    return lambda line: (main(line.split()), *capsys.readouterr())


def rewritten(file, old, new):
    with closing(sqlite3.connect(shutil.copy(file, "other.criterion"))) as database, database:
        for name, content in database.execute(
            "SELECT name, content FROM members WHERE name LIKE 'versions/%'"
        ).fetchall():
            content = content.replace(old, new)
            database.execute("REPLACE INTO members VALUES (?, ?, ?)", (name, zlib.crc32(content), content))
    return "other.criterion"


def test_the_file_alone_gives_the_folders_verdicts_and_loading_encodes_nothing(run, monkeypatch):
    by_folders = judge("new", ok="ok", reject="reject").verdicts
    assert run("criterion fit --ok ok --reject reject --out deep/plates.criterion")[0] == 0
    for folder in ("ok", "reject"):
        shutil.rmtree(folder)
    with monkeypatch.context() as patch:
        patch.setenv("CCICL_CACHE", "empty")
        patch.delattr(Dinov2, "embed")
        line = Criterion.load("deep/plates.criterion")
        assert line.notes
    assert [line.judge(one.path) for one in by_folders] == [replace(one, criterion="plates v1") for one in by_folders]
    assert run("judge --criterion deep/plates.criterion new")[0] == 0
    assert [(row["verdict"], row["criterion"]) for row in table()] == [(one.verdict, "plates v1") for one in by_folders]


def test_it_keeps_the_originals_even_if_they_are_deleted_before_saving_and_a_change_rewrites_none(plate_folders):
    original, file = Path("reject/stain/stain0.png").read_bytes(), Path("a.criterion")
    line = Criterion.fit(ok="ok", reject="reject", crop="20,20,200,200", self_check=False)
    shutil.rmtree("reject")
    line.save(file)
    assert original in [read() for read in Criterion.load(file).history.files.values()]
    before = file.read_bytes()
    line.with_examples(reject=STAIN).save(file)
    assert np.mean(np.frombuffer(before, np.uint8) != np.fromfile(file, np.uint8, len(before))) < 0.01


def test_any_form_of_a_picture_gets_the_same_verdict_on_any_thread_in_silence(criteria, capfd):
    line, image = Criterion.load("strict.criterion"), Image.open(STAIN).copy()
    forms = [STAIN, Path(STAIN).read_bytes(), image, image.convert("RGBA"), np.asarray(image), Image.open(STAIN)]
    with ThreadPoolExecutor(4) as pool:
        verdicts = list(pool.map(line.judge, forms))
    assert len({(one.score, one.box) for one in verdicts}) == 1
    assert verdicts[1].verdict == "reject"
    assert verdicts[1].kind == "stain"
    Criterion.fit(ok="ok").with_examples(reject=STAIN).save("new.criterion")
    assert capfd.readouterr() == ("", "")
    for bad in (b"text", np.zeros((3, 64, 64), np.uint8), np.zeros((0, 0), np.uint8), "gone.png"):
        with pytest.raises(DataError):
            line.judge(bad)


def test_defects_of_a_kind_that_no_example_shows_are_rejected_and_the_strangest_go_to_review(plate_folders):
    line = Criterion.fit(ok="ok", reject="reject/crack")
    known, unknown = ([line.judge(draw_plate(kind, number)) for number in range(3, 8)] for kind in ("crack", "stain"))
    assert {verdict.verdict for verdict in (*known, *unknown)} == {"reject"}
    assert {verdict.review for verdict in known} == {""}
    assert "unfamiliar defect" in {verdict.review for verdict in unknown}


def test_each_change_is_a_version_and_an_older_one_can_be_restored(run):
    def verdict():
        return Criterion.load("strict.criterion").judge(STAIN).verdict

    assert "Saved strict v2: 6 OK and 6 reject" in run("criterion add strict.criterion --ok reject/stain")[2]
    assert verdict() == "ok"
    assert "strict v2 stays" in run("criterion add strict.criterion --ok reject/stain")[2]
    assert run("criterion restore strict.criterion 1")[0] == 0
    assert verdict() == "reject"
    assert (
        "Saved strict v4"
        in run("criterion fit --ok ok --reject reject --method nearest-shot --out strict.criterion")[2]
    )
    assert run("criterion restore strict.criterion 2")[0] == 0
    assert verdict() == "ok"
    shown = " ".join(run("criterion show strict.criterion")[1].split())
    assert "strict v5 judges with defect-match" in shown
    assert "ok stain 3" in shown
    assert "restored version 1 3 9" in shown
    assert "there is no version 9" in run("criterion restore strict.criterion 9")[2]
    assert "has 0 ok examples" in run("criterion add lenient.criterion --reject ok reject")[2]


def test_saving_does_not_lose_a_change_that_was_made_meanwhile(criteria):
    first, second = (Criterion.load("strict.criterion").with_examples(ok=f"new/good/good{one}.png") for one in (3, 4))
    first.save("strict.criterion")
    with pytest.raises(DataError, match="has changed since it was loaded"):
        second.save("strict.criterion")
    with pytest.raises(DataError, match="not a criterion"):
        first.save(STAIN)
    first.save("strict.criterion")
    assert Criterion.load("strict.criterion").version == 2
    grouped = Criterion.fit(ok="ok", group=r"(\d)", max_escapes=5)
    for _ in range(2):
        grouped.save("strict.criterion")
    assert grouped.version == 3


def test_a_damaged_or_later_file_is_named(run):
    content = Path("strict.criterion").read_bytes()
    Path("cut.criterion").write_bytes(content[:-10_000])
    Path("spoilt.criterion").write_bytes(content.replace(b'"reject_from":0.5', b'"reject_from":0.9'))
    with zipfile.ZipFile("packed.criterion", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("criterion.json", " " * 10**7)
    for name in ("cut", "spoilt", "packed"):
        assert f"{name}.criterion: not a criterion, or a damaged one" in run(f"criterion show {name}.criterion")[2]
    sqlite3.connect("strict.criterion").execute("PRAGMA user_version = 3").connection.close()
    assert "not 3; upgrade ccicl" in run("judge --criterion strict.criterion new")[2]


def test_the_test_counts_by_kind_and_leaves_out_examples_and_copies(run):
    shutil.copy("ok/good/good0.png", "new/good/seen.png")
    shutil.copy("new/crack/crack3.png", "new/crack/twin.png")
    status, printed, said = run("criterion test lenient.criterion --ok new/good --reject new/stain new/crack --json")
    assert status == 0
    rates = json.loads(printed)
    assert {name: rates[name] for name in ("escapes", "scrap", "ok", "reject")} == {
        "escapes": 2,
        "scrap": 0,
        "ok": 2,
        "reject": 4,
    }
    assert rates["intervals"]["escapes"] == pytest.approx([15, 85], abs=0.1)
    assert {one["kind"]: one["escapes"] for one in rates["kinds"]} == {"": 0, "stain": 2, "crack": 0}
    assert "new/good/seen.png: is the same picture as the example ok/good/good0.png" in said
    assert "new/crack/twin.png: is the same picture as new/crack/crack3.png" in said
    page = Path("lenient-test.html").read_text()
    assert page.count("<figure") == 2
    assert "image/svg+xml" in page
    assert "2 of 4 rejects escaped" in page
    assert "file:" not in page
    assert "no picture is left" in run("criterion test lenient.criterion --ok ok")[2]


def test_the_promise_is_kept_up_to_date_as_examples_are_added(run):
    assert "Add 5 more" in run("criterion fit --ok ok --reject reject --max-escapes 20% --out a.criterion")[2]
    said = run("criterion add a.criterion --reject new/stain new/crack new/scratch")[2]
    assert "at most 20% of rejects" in said
    assert "too few" not in said


def test_a_criterion_on_an_endpoint_holds_no_key_and_sends_none_to_a_stranger(run, server, monkeypatch):
    monkeypatch.setenv("CCICL_API_KEY", "secret-key")
    assert run(f"criterion fit --ok ok --reject reject --endpoint {server.url} --out m.criterion")[0] == 0
    assert b"secret-key" not in Path("m.criterion").read_bytes()
    server.requests.clear()
    line = Criterion.load("m.criterion")
    with ThreadPoolExecutor(3) as pool:
        assert {one.verdict for one in pool.map(line.judge, [STAIN] * 3)} == {"reject"}
    assert len(server.requests) == 3
    assert not server.probes
    assert server.keys == {"Bearer secret-key"}
    server.respond = lambda body: completion("Hard to say")
    with pytest.raises(EvalError, match="gave no Yes or No"):
        line.judge(STAIN)

    other = rewritten("m.criterion", b"127.0.0.1", b"example.invalid")
    with pytest.raises(DataError, match=r"and CCICL_API_KEY to .* add --endpoint"):
        Criterion.load(other)
    server.respond = lambda body: completion("No")
    assert Criterion.load(other, endpoint=server.url).judge(STAIN).verdict == "ok"
