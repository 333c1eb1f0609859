"""A build from large PNG files, beside decoding and resizing each of them once on one core."""

import json
import random
import shutil
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import generated
from benchmarks.measure import Measurement, Usage, ratios, run_python
from data_prep.options import DEFAULT_IMAGE_SIZE

EPISODES, SIDE, REPEATS = 600, 1024, 2


def findings(folder: Path) -> Iterator[Measurement]:
    (folder / "spec.yaml").write_text(generated.SPEC)
    paths = [
        folder / "photos" / "bolt" / generated.NAMES[number % 4] / f"{number}.png" for number in range(EPISODES + 8)
    ]
    with ThreadPoolExecutor() as pool:
        list(pool.map(_write_png, paths))
    plain, first, again = [], [], []
    for _ in range(REPEATS):
        cold, unchanged = build_twice(folder, "photos", "--episodes", EPISODES // 2)
        first.append(cold)
        again.append(unchanged.seconds)
        plain.append(_decode_and_resize(paths))
    built = sum(
        counts["episodes"] for counts in json.loads((folder / "out/manifest.json").read_bytes())["counts"].values()
    )
    seconds = [usage.seconds for usage in first]
    yield Measurement(
        f"Building {built:,} episodes, against decoding and resizing on one core", ratios(seconds, plain), 0.7
    )
    yield Measurement("  seconds", seconds)
    yield Measurement("  cores kept busy", [usage.cpu_seconds / usage.seconds for usage in first])
    yield Measurement("  seconds for an unchanged rebuild", again, at_most=2)


def build_twice(folder: Path, root: str, *flags: object) -> tuple[Usage, Usage]:
    """With an empty cache and no earlier output, and then once more."""
    for name in ("cache", "out"):
        shutil.rmtree(folder / name, ignore_errors=True)
    command = ["-m", "data_prep", "build", folder / "spec.yaml", "--root", folder / root, "--out", folder / "out"]
    first, second = (run_python([*command, *flags], {"CCICL_CACHE": str(folder / "cache")}) for _ in range(2))
    return first, second


def _write_png(path: Path) -> None:
    """With a camera's noise, so that it takes about as many bytes as a photo."""
    number = int(path.stem)
    noise = np.random.default_rng(number).integers(0, 6, (SIDE, SIDE, 3), dtype=np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(generated.blobs(random.Random(number), SIDE)) // 2 + noise).save(path, compress_level=1)


def _decode_and_resize(paths: Sequence[Path]) -> float:
    start = time.perf_counter()
    for path in paths:
        with Image.open(path) as image:
            image.resize((DEFAULT_IMAGE_SIZE, DEFAULT_IMAGE_SIZE), Image.Resampling.LANCZOS)
    return time.perf_counter() - start
