"""`ccicl run`, from a folder of images to the table."""

import json
import sys

import pytest

from tests.real_engines import harness
from tests.support.trees import write_source

pytestmark = pytest.mark.slow


def test_ccicl_run_does_the_whole_loop_once_and_then_skips_it(tiny_qwen, tmp_path):
    spec, root = write_source(tmp_path / "my photos")
    command = [sys.executable, "-m", "ccicl", "run", spec, "--root", root, "--model", "qwen25", "--weights", tiny_qwen]
    command += ["--episodes", "4", "--image-size", "56", "--engine", "swift"]
    status, first = harness.run(command, tmp_path)
    assert status == 0, first
    assert "blind: majority label" in first

    run = tmp_path / "runs" / "parts"
    record = json.loads((run / "run.json").read_text())
    assert [(result["model"], result["n_sensitive"], result["failed"]) for result in record["results"]] == [
        (str(tiny_qwen), 2, 0),
        ("mct", 2, 0),
    ]
    assert [one["control"] for one in record["controls"]] == ["crossed", "crossed", "blank-shots", "blank-shots"]
    assert [one["finding"] for one in record["readings"]] == ["too_few", "too_few"]
    assert "mct has too few episodes to tell whether it reads the examples: on 4 crossed episodes" in first
    assert len(harness.tensor_shapes(run / record["adapter"])) == 8
    assert "mct moves the log-probabilities by" in first
    assert first.rstrip().endswith("Report: runs/parts/report/report.html")
    report = (run / "report" / "report.md").read_text()
    assert all(f"\n| {line} |" in report for line in ("Base", "MCT on parts", "Nearest-shot"))
    assert (run / "report" / "figures" / "loss-parts.pdf").exists()
    engine_logs = {path: path.stat().st_mtime_ns for path in run.rglob("*.log")}
    assert len(engine_logs) == 2

    status, second = harness.run(command, tmp_path)
    assert status == 0
    assert second.count("Skipped") == 2
    assert {path: path.stat().st_mtime_ns for path in run.rglob("*.log")} == engine_logs
    assert json.loads((run / "run.json").read_text()) == record
