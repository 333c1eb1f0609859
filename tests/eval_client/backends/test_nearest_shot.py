"""Nearest-shot, with the real DINOv2-small."""

import json
from pathlib import Path

import numpy as np
import pytest

import eval_client
from ccicl_core.cache import cache_folder
from ccicl_core.vision.embedder import Embedder
from ccicl_core.vision.patches import PatchEncoder, Patches, distances
from data_prep import DataError
from data_prep.media.rendering import as_jpeg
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
    assert "is the nearest" in json.loads(Path("results/answers.jsonl").read_text().splitlines()[0])["reasoning"]

    passes.clear()
    assert [one.requests for one in eval_client.forecast("nearest-shot", data=data)] == [0, 0, 0]
    (again,) = eval_client.evaluate("nearest-shot", data=data[0], out="elsewhere")
    assert again.scores.overall == plain
    assert passes == []


def test_it_tells_clips_apart_by_a_defect_in_a_few_frames(cwd):
    def clip(name):
        kind, number = name
        frames = [plates.draw_plate(kind if place in (5, 6) else "good", 20 * number + place) for place in range(16)]
        return Patches(embedder.codes([as_jpeg(frame) for frame in frames], kind))

    embedder = Embedder(PatchEncoder())
    names = [("good", 0), ("crack", 0), ("good", 1), ("crack", 1)]
    *shots, good, cracked = (patches for _, patches in embedder.each(names, clip, "Reading"))
    assert [np.argmin(distances(query, shots)) for query in (good, cracked)] == [0, 1]


def test_the_cache_is_mended_and_kept_within_its_size(cwd, passes, monkeypatch):
    embedder, frames = Embedder(PatchEncoder()), [[as_jpeg(plates.draw_plate("good", number))] for number in range(3)]
    first = embedder.codes(frames[0], "first")
    (file,) = cache_folder("patches").iterdir()
    file.write_bytes(file.read_bytes()[:1000])
    assert np.array_equal(first, embedder.codes(frames[0], "first"))
    assert len(passes) == 2
    monkeypatch.setattr("ccicl_core.vision.embedder.CACHE_BYTES", 2 * file.stat().st_size)
    list(embedder.each(frames[1:], lambda one: embedder.codes(one, "later"), "Reading"))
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
        PatchEncoder()
    Path("mine").mkdir()
    Path("mine/model.safetensors").write_text("version https://git-lfs")
    with pytest.raises(DataError, match=r"mine/model\.safetensors: not the weights"):
        PatchEncoder()
