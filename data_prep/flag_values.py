"""The values that flags take. It loads no library, so that --help is quick."""

from pathlib import Path
from typing import Literal

from ccicl_core.commands import FUNCTION

ShotMatch = Literal["same", "any"]
Shots = Literal[3, 6, 9]
Criteria = Literal[2, 3]
Prompt = Literal["visual", "text", "cot"]
TrainCriterion = Literal["A", "B"]
Control = Literal[
    "crossed",
    "blank-shots",
    "blank-query",
    "shuffled-labels",
    "flipped-labels",
    "crossed+blank-shots",
    "crossed+blank-query",
]
Split = Literal["train", "test"]
RECIPES = ("mct", "wired", "tuned")  # Each is a module in recipes/.
ANY_RECIPE = f"{', '.join(RECIPES)}, or {FUNCTION}FILE.py:FUNCTION"
SPLITS: tuple[Split, Split] = ("train", "test")

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("specs").glob("*.yaml"))}
FETCHED = ("solar", "cells", "mixups")  # These download their own source.
BENCHMARKS = {
    "mmbench": "MMBench, labelled by its authors (Liu et al. 2024)",
    "mmstar": "MMStar, labelled by its authors (Chen et al. 2024)",
}
BENCHMARK_SOURCES = {
    "mmbench": "Put MMBench_DEV_EN.tsv there, from https://github.com/open-compass/MMBench.",
    "mmstar": "Put mmstar.parquet there, from https://huggingface.co/datasets/Lin-Chen/MMStar.",
}
DEFAULT_SEED = 42
PREVIEW_EPISODES = 6


def includes(control: str | None, part: Control) -> bool:
    return part in (control or "").split("+")
