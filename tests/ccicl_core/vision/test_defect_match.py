"""Defect-match, on drawn plates and with the real DINOv2-small. Its accuracy on real parts is in benchmarks/."""

import json
import random
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.special import softmax

from ccicl_core.vision.encoders import runtime
from ccicl_core.vision.encoders.tiling import TILE_PATCHES, grid_for, tiles_of
from ccicl_core.vision.methods.defect_match import fit
from ccicl_core.vision.methods.defect_match.calibration import DESIGN, VARIANTS, WEIGHTS, log_likelihood
from ccicl_core.vision.methods.defect_match.kinds import Ridge
from ccicl_core.vision.methods.defect_match.method import DefectMatch
from ccicl_core.vision.pictures import SIDES, Example, Picture
from tests.support.plates import KINDS, draw_plate

slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def shared_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CCICL_CACHE", str(tmp_path_factory.getbasetemp() / "plates-cache"))


@cache
def plate(kind, number):
    return Picture.of([draw_plate(kind, number)])


def examples(ok, reject=()):
    """Each side is how many there are of each kind."""
    return [
        Example(plate(kind, number), side, f"{kind}{number}", kind)
        for side, counts in zip(SIDES, (ok, dict(reject)), strict=True)
        for kind, count in counts.items()
        for number in range(count)
    ]


def rejected(method):
    return {kind for kind in KINDS if method.predict(plate(kind, 9)).score >= 0.5}


@slow
def test_it_finds_which_ok_examples_are_clean_even_if_they_are_the_fewer():
    method = DefectMatch().fit(examples({"good": 4, "stain": 3, "scratch": 3}, {"crack": 2}))
    assert {example.kind for example in method.inspector.clean} == {"good"}
    assert rejected(method) == {"crack"}


@slow
@pytest.mark.parametrize(
    ("ok", "reject", "expected"),
    [
        ({"good": 1}, {}, {"stain", "scratch", "crack"}),
        ({"good": 4}, {}, {"stain", "scratch", "crack"}),
        ({"good": 1}, {"stain": 1}, {"stain", "scratch", "crack"}),
        ({"good": 4, "stain": 2}, {}, {"scratch", "crack"}),
        ({"good": 4, "crack": 2}, {"scratch": 2}, {"stain", "scratch"}),
    ],
)
def test_a_defect_that_no_ok_example_shows_is_a_reject(ok, reject, expected):
    assert rejected(DefectMatch().fit(examples(ok, reject))) == expected


@slow
def test_a_tolerated_defect_hides_no_bad_one():
    method, image = DefectMatch().fit(examples({"good": 4, "stain": 3}, {"crack": 3})), draw_plate("stain", 9)
    assert method.predict(Picture.of([image])).score < 0.5
    ImageDraw.Draw(image).line([(100 + 5 * step, 205 + 6 * (step % 2)) for step in range(7)], "#303030", 2)
    worst, *others = method.predict(Picture.of([image])).regions
    assert (worst.kind, worst.score >= 0.5) == ("crack", True)
    assert worst.box == pytest.approx((100, 205, 130, 211), abs=16)
    assert [region.kind for region in others if region.score < 0.5] == ["stain"]


@slow
def test_a_missing_part_is_a_reject():
    image = draw_plate("good", 9)
    image.paste(image.crop((110, 28, 150, 68)), (28, 28))
    prediction = DefectMatch().fit(examples({"good": 4}, {"crack": 2})).predict(Picture.of([image]))
    assert prediction.score >= 0.5
    assert prediction.regions[0].box == pytest.approx((48,) * 4, abs=40)


@slow
@pytest.mark.parametrize("ok", [{"good": 1}, {"good": 1, "stain": 1}, {"good": 4, "stain": 3}])
def test_an_empty_or_foreign_picture_is_a_reject(ok):
    method = DefectMatch().fit(examples(ok))
    for image in (Image.new("L", (9, 9)), Image.new("L", (9, 9), 170), Image.radial_gradient("L")):
        prediction = method.predict(Picture.of([image.convert("RGB")]))
        assert prediction.score > 0.9
        assert prediction.review in ("unlike every example", "unfamiliar defect")


@slow
def test_the_order_of_the_examples_does_not_matter():
    given, rng = examples({"good": 4, "stain": 2}, {"crack": 2}), random.Random(0)
    found = [DefectMatch().fit(rng.sample(given, 8)).predict(plate("stain", 9)) for _ in range(2)]
    assert len({(prediction.score, prediction.closest, *prediction.regions) for prediction in found}) == 1
    assert found[0].closest.kind == "stain"


@slow
def test_a_strip_keeps_its_shape_and_its_small_defect():
    def strip(number, kind="good"):
        image = Image.new("RGB", (8 * 256, 256))
        for place in range(8):
            image.paste(draw_plate(kind if place == 6 else "good", 8 * number + place), (256 * place, 0))
        return Picture.of([image])

    method = DefectMatch().fit([Example(strip(number), "ok", str(number)) for number in range(2)])
    prediction = method.predict(strip(2, "crack"))
    assert prediction.anomaly_map.shape == (16, 128)
    assert prediction.score >= 0.5
    assert 6 * 256 < prediction.regions[0].box[0] < prediction.regions[0].box[2] < 7 * 256


@slow
def test_the_fit_lowers_the_loss_of_its_trials(monkeypatch):
    monkeypatch.setattr(fit, "ROUNDS", 1)
    monkeypatch.setattr(fit, "QUERIES", 2)
    product = {
        kind: [plate(kind, number) for number in range(11 if kind == "good" else 4)]
        for kind in ("good", "stain", "crack")
    }
    trials = fit.trials_of(product, "plates")
    fitted = fit.fit_weights({"plates": trials})

    def loss(weights, regime):
        """On the queries, after each trial's examples have weighed the variants."""
        total = 0
        for trial in (trial for trial in trials if trial.regime == regime):
            cases = list(zip(map(weights.chances, trial.evidence), trial.is_reject, trial.importance, strict=True))
            examples = (log_likelihood(chances, is_reject) for chances, is_reject, counts in cases if not counts)
            support = softmax(sum(examples, np.zeros(len(VARIANTS))))
            for chances, is_reject, counts in cases:
                total -= counts * np.log(1e-4 + abs((not is_reject) - (chances @ support).max()))
        return total

    assert loss(fitted.many, "many") < loss(fit.START, "many")
    assert loss(fitted.few, "few") < loss(fit.START, "few")


@given(st.integers(1, 20_000), st.integers(1, 20_000), st.sampled_from([32, 448, 1792]))
def test_tiles_cover_any_grid_once_and_none_is_large(width, height, side):
    cover = np.zeros(grid := grid_for((width, height), side, 14), int)
    for tile in (tile for row in tiles_of(grid) for tile in row):
        cover[tile] += 1
        assert 0 < cover[tile].size <= 2 * TILE_PATCHES
    assert (cover == 1).all()


def test_leaving_examples_out_of_a_ridge_equals_fitting_without_them():
    vectors, targets = np.random.default_rng(0).normal(size=(9, 5)), np.resize([1.0, -1], 9)
    kept = np.arange(9) % 4 > 0
    expected = Ridge(vectors[kept]).direction(targets[kept], np.ones(6, bool))
    assert Ridge(vectors).direction(targets, kept) == pytest.approx(expected)


def test_bfloat16_is_used_only_on_request(monkeypatch):
    monkeypatch.setattr(runtime.openvino.Core, "get_property", lambda *_: ["BF16"])
    monkeypatch.delenv(runtime.VARIABLE, raising=False)
    assert runtime.precision() == "f32"
    monkeypatch.setenv(runtime.VARIABLE, "1")
    assert runtime.precision() == "bf16"


@slow
def test_the_runtimes_telemetry_is_never_loaded():
    code = "import sys, ccicl_core.vision.methods.defect_match.features as f; f.Features(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "openvino" in loaded
    assert "telemetry" not in loaded


def test_the_shipped_weights_were_fitted_under_todays_design():
    assert json.loads(WEIGHTS.read_text())["design"] == DESIGN
