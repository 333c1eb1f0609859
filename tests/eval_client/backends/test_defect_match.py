"""defect-match as a backend, with the real DINOv2-small."""

import json
from pathlib import Path

import pytest

import eval_client
from data_prep import build
from tests.support.clips import write_video

pytestmark = pytest.mark.slow


def test_it_reads_the_shots_and_is_logged_like_any_model(plate_rows, cwd, evaluate, passes):
    status, results, said = evaluate("--data", *plate_rows, endpoint="defect-match")
    plain, crossed, blank = (one["overall"] for one in results)
    assert status == 0
    assert plain >= 90
    assert crossed >= 90
    assert blank <= 50
    assert "defect-match reads the examples: on 20 crossed episodes" in said
    assert "Most like shot" in json.loads(Path("results/answers.jsonl").read_text().splitlines()[0])["reasoning"]
    assert [one.requests for one in eval_client.forecast("defect-match", data=plate_rows)] == [0, 0, 0]

    source = plate_rows[0].parent
    for name, options in {"nine": {"shots": 9}, "three": {"criteria": 3}}.items():
        build(source / "plates.yaml", root=source / "images", out=name, **options)
    passes.clear()
    assert (
        min(one.scores.overall for one in eval_client.evaluate("defect-match", data=["nine", "three"], limit=8)) >= 85
    )
    assert passes == []


def test_clips_are_refused(cwd, evaluate):
    for kind in ("good", "fall", "fight"):
        for number in range(2):
            write_video(f"clips/{kind}/{number}.mp4", frames=20 + number + 2 * len(kind) + 9 * (kind == "fall"))
    Path("clips.yaml").write_text(
        "{question: Is it odd, categories: {hall: {split: test, normal: [good], minor: [fall], severe: [fight]}}}"
    )
    build("clips.yaml", root="clips", out="rows", image_size=32)
    status, _, said = evaluate("--data", "rows", endpoint="defect-match")
    assert status == 1
    assert "its rows show clips, and defect-match reads only images" in said
