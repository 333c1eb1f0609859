"""How soon each command prints its help, and how long `make demo` takes in a fresh clone."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Measurement, ratios, run, run_python
from ccicl_core.commands import PACKAGES

COMMANDS = ("ccicl", "ccicl train", "data_prep", "eval_client", "serve")
REPEATS = 9


def help_findings(folder: Path) -> Iterator[Measurement]:
    for command in COMMANDS:
        calls = (["-m", *command.split(), "--help"], ["-c", "import argparse"])
        ours, bare = zip(*([run_python(call, {}).seconds for call in calls] for _ in range(REPEATS)), strict=True)
        yield Measurement(f"{command} --help: seconds", ours, at_most=0.5)
        yield Measurement("  that, against Python loading argparse alone", ratios(ours, bare))


def demo_findings(folder: Path) -> Iterator[Measurement]:
    """Of what is committed. Packages, weights and images are all downloaded again."""
    subprocess.run(["git", "clone", "--quiet", PACKAGES, folder / "clone"], check=True)
    caches = {name: str(folder / name) for name in ("CCICL_CACHE", "HF_HUB_CACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR")}
    start = time.time()
    minutes = run(["make", "demo"], caches, folder / "clone").seconds / 60
    yield Measurement("make demo in a fresh clone: minutes", [minutes], at_most=15)
    out = folder / "clone" / "runs" / "demo"
    mct, wired = sorted(out.glob("*/adapter/ccicl.json"), key=lambda path: path.stat().st_mtime)
    ends = {
        "set-up and the two customers": (out / "customers" / "customers.html", 2),
        "the data, nearest-shot, installing swift, and MCT": (mct, None),
        "wiring": (wired, None),
        "serving and scoring": (out / "run.json", None),
        "the report": (out / "report" / "report.html", None),
    }
    for step, (last_file, most) in ends.items():
        yield Measurement(f"  for {step}", [(last_file.stat().st_mtime - start) / 60], at_most=most)
        start = last_file.stat().st_mtime
