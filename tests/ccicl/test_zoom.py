"""`ccicl zoom` and `judge --zoom`, with the real DINOv2-small on plain parts with a red or a blue spot."""

import base64
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from ccicl import judge
from ccicl.__main__ import main
from ccicl.report.reading.runs import read_runs
from data_prep import build
from eval_client import compare, evaluate, example
from tests.support.trees import origins, rows_of

pytestmark = pytest.mark.slow

SPEC = "question: Is it bad?\ncategories:\n  part: {split: test, normal: [good], minor: [blue], severe: [red]}\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("zoom"))
        patch.setenv("CCICL_CACHE", f"{folder}-cache")
        for number, kind in enumerate(["good", "blue", "red"] * 2):
            image = Image.new("RGB", (800, 600), (150 + number,) * 3)
            if kind != "good":
                ImageDraw.Draw(image).circle((110 * number + 60, 90 * number + 40), 14, kind)
            Path("parts", kind).mkdir(parents=True, exist_ok=True)
            image.save(f"parts/{kind}/{number}.png")
        Path("spec.yaml").write_text(SPEC)
        build("spec.yaml", root="parts", out="whole", image_size=64)
        assert main(["zoom", "whole", "--out", "zoomed"]) == 0
    return folder


@pytest.fixture(autouse=True)
def zoomed(folder, cwd, monkeypatch):
    shutil.copytree(folder, cwd, dirs_exist_ok=True)
    monkeypatch.setenv("CCICL_CACHE", f"{folder}-cache")


def coloured_share(file):
    return (np.ptp(np.asarray(Image.open(file), int), axis=2) > 200).mean()


def test_a_defect_is_enlarged_a_clean_part_stays_whole_and_the_episodes_are_the_same():
    kinds = {media: line["subcategory"] for media, line in origins("zoomed").items()}
    for before, after in zip(rows_of("whole"), rows_of("zoomed"), strict=True):
        assert after.messages == before.messages
        for old, new in zip(before.images, after.images, strict=True):
            if kinds[new] == "good":
                assert Path(new).read_bytes() == Path(old).read_bytes()
            else:
                assert coloured_share(old) < 0.001 < 0.004 < coloured_share(new)
    assert len({tuple(row.images) for row in rows_of("zoomed")}) == len(rows_of("zoomed")) / 2


def test_zoomed_rows_pair_with_the_whole_ones_and_the_report_tells_them_apart():
    whole, zoomed = evaluate(example.answer, data=["whole", "zoomed"])
    assert compare(whole, zoomed).unpaired == (0, 0)
    assert {entry.wording for entry in read_runs([Path("results")])[0].entries} == {None, "zoomed"}


def test_without_the_sources_the_small_copies_are_cropped_with_a_warning(capsys, monkeypatch):
    monkeypatch.setenv("CCICL_CACHE", "cache")  # The shared one knows where the originals were built from.
    shutil.rmtree("parts")
    assert main(["zoom", "whole", "--out", "small"]) == 0
    assert "is gone or has changed" in capsys.readouterr().err
    assert main(["zoom", "zoomed", "--out", "again"]) == main(["zoom", "whole", "--out", "whole"]) == 1


def test_rows_that_were_cut_get_no_fresh_hashes(capsys):
    rows = Path(shutil.copytree("whole", "cut"), "test.jsonl")
    rows.write_text("".join(rows.read_text().splitlines(True)[:2]))
    assert main(["zoom", "cut", "--out", "again"]) == 1
    assert "test.jsonl: is not as it was built" in capsys.readouterr().err


def test_a_criterion_like_zoomed_data_sends_a_close_up(server):
    examples = {"ok": ["parts/good/0.png"], "reject": ["parts/blue/1.png", "parts/red/2.png"]}
    judge("parts/red/5.png", **examples, endpoint=server.url, like="zoomed", self_check=False)
    *_, query = (part["image_url"]["url"] for part in server.requests[0]["messages"][0]["content"][::2])
    sent = io.BytesIO(base64.b64decode(query.partition(",")[2]))
    assert Image.open(sent).size == (64, 64)
    assert coloured_share(sent) > 0.004
