"""The matcher of defect-match, on drawn plates and with the real DINOv2-small."""

import random
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from ccicl_core.vision.defects.decision import Weights
from ccicl_core.vision.defects.encoder import DefectEncoder
from ccicl_core.vision.defects.matcher import Matcher
from ccicl_core.vision.defects.suspects import Shot
from ccicl_core.vision.runtime import VARIABLE, precision
from PIL import Image

from tests.support.plates import draw_plate

pytestmark = pytest.mark.slow
encoder = cache(DefectEncoder)


@cache
def codes(kind, number):
    return encoder().encode([draw_plate(kind, number)])


def shots(ok, reject=()):
    """Each side is how many there are of each kind."""
    return [
        Shot(codes(kind, number), is_reject, (kind, number))
        for is_reject, counts in enumerate((ok, dict(reject)))
        for kind, count in counts.items()
        for number in range(count)
    ]


def rejected(examples):
    matcher, kinds = Matcher(examples), ("good", "stain", "scratch", "crack")
    return {kind for kind in kinds if matcher.find(codes(kind, 9), Weights.shipped()).is_reject}


def test_it_finds_which_ok_examples_are_clean_even_if_they_are_the_fewer():
    examples = shots({"good": 4, "stain": 3, "scratch": 3}, {"crack": 2})
    assert {shot.group[0] for shot in Matcher(examples).clean} == {"good"}
    assert rejected(examples) == {"crack"}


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
    assert rejected(shots(ok, reject)) == expected


@pytest.mark.parametrize("ok", [{"good": 1}, {"good": 1, "stain": 1}, {"good": 4, "stain": 3}])
def test_an_empty_or_foreign_picture_is_a_reject(ok):
    matcher = Matcher(shots(ok))
    for image in (Image.new("L", (9, 9)), Image.new("L", (9, 9), 170), Image.radial_gradient("L")):
        found = matcher.find(encoder().encode([image]), Weights.shipped())
        assert found.is_reject
        assert found.is_unfamiliar


def test_the_order_of_the_examples_does_not_matter():
    examples, rng = shots({"good": 4, "stain": 2}, {"crack": 2}), random.Random(0)
    found = [Matcher(rng.sample(examples, 8)).find(codes("stain", 9), Weights.shipped()) for _ in range(3)]
    assert len({(one.score, one.closest, one.box) for one in found}) == 1
    assert found[0].closest.group[0] == "stain"


def test_float32_can_be_forced_and_gives_nearly_the_same_codes(monkeypatch):
    usual = codes("crack", 0)
    monkeypatch.setenv(VARIABLE, "1")
    assert precision() == "f32"
    assert np.abs(DefectEncoder().encode([draw_plate("crack", 0)]) - usual.astype(int)).mean() < 1


def test_the_runtimes_telemetry_is_never_loaded():
    code = "import sys, ccicl_core.vision.defects.encoder as e; e.DefectEncoder(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "openvino" in loaded
    assert "telemetry" not in loaded
