"""Nearest-shot, with the real DINOv2-small."""

import json
from pathlib import Path

import numpy as np
import pytest

import eval_client
from ccicl_core.cache import cache_folder
from ccicl_core.vision.methods.nearest_shot import NearestShot
from ccicl_core.vision.pictures import Example, Picture
from data_prep import DataError
from tests.support import plates
from tests.support.trees import build_parts

pytestmark = pytest.mark.slow


def test_it_reads_small_defects_on_a_constant_part_and_is_logged_like_any_model(plate_rows, cwd, evaluate, passes):
    data = plate_rows
    status, results, said = evaluate("--data", *data, endpoint="nearest-shot")
    plain, crossed, blank = (one["overall"] for one in results)
    assert status == 0
    assert {one["model"] for one in results} == {"nearest-shot"}
    assert plain >= 90
    assert crossed >= 90
    assert blank < 50
    assert "nearest-shot reads the examples: on 20 crossed episodes" in said
    assert evaluate(endpoint=None)[1] == results
    assert "Most like shot" in json.loads(Path("results/answers.jsonl").read_text().splitlines()[0])["reasoning"]

    passes.clear()
    assert [one.requests for one in eval_client.forecast("nearest-shot", data=data)] == [0, 0, 0]
    (again,) = eval_client.evaluate("nearest-shot", data=data[0], out="elsewhere")
    assert again.scores.overall == plain
    assert passes == []


def test_it_tells_clips_apart_by_a_defect_in_a_few_frames(cwd):
    def clip(kind, number):
        return Picture.of(
            [plates.draw_plate(kind if place in (5, 6) else "good", 20 * number + place) for place in range(16)]
        )

    method = NearestShot().fit([Example(clip("good", 0), "ok", "a"), Example(clip("crack", 0), "reject", "b")])
    assert [method.predict(clip(kind, 1)).closest.side for kind in ("good", "crack")] == ["ok", "reject"]


def test_the_cache_is_mended_and_kept_within_its_size(cwd, passes, monkeypatch):
    def embeddings(number):
        NearestShot().fit([Example(picture := Picture.of([plates.draw_plate("good", number)]), "ok", "")])
        return list(picture.embeddings.values())

    first = embeddings(0)
    (file,) = cache_folder("patches").iterdir()
    file.write_bytes(file.read_bytes()[:1000])
    assert np.array_equal(first, embeddings(0))
    assert len(passes) == 2
    monkeypatch.setattr("ccicl_core.vision.encoders.cache.CACHE_BYTES", 2 * file.stat().st_size)
    monkeypatch.setattr("ccicl_core.vision.encoders.cache.PRUNE_EVERY", 1)
    embeddings(1), embeddings(2)
    assert len(list(file.parent.iterdir())) == 2
    assert not file.exists()


def test_rows_without_pictured_shots_are_refused_if_named_and_else_passed_over(source, evaluate):
    build_parts(out="data/text", prompt="text")
    build_parts(episodes=1)
    status, _, said = evaluate("--data", "data/text", endpoint="nearest-shot")
    assert status == 1
    assert "data/text/test.jsonl: its rows have no pictured shots" in said
    status, results, said = evaluate(endpoint="nearest-shot")
    assert status == 0
    assert [one["data"] for one in results] == ["data/parts/test.jsonl"]


def test_a_folder_without_the_weights_is_named(cwd, monkeypatch):
    monkeypatch.setenv("CCICL_DINOV2", "mine")
    with pytest.raises(DataError, match=r"mine/model\.safetensors: is missing"):
        _ = NearestShot().fingerprint
    Path("mine").mkdir()
    Path("mine/model.safetensors").write_text("version https://git-lfs")
    with pytest.raises(DataError, match=r"mine/model\.safetensors: not the weights"):
        _ = NearestShot().fingerprint
