"""`ccicl judge` on 1,000 images, beside the time that transformers and torch take to embed as many."""

import random
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.generated import jpeg
from benchmarks.measure import Measurement, Usage, run_python
from ccicl_core.engines.environments import TRAIN
from ccicl_core.vision.dinov2 import SIDE
from ccicl_core.vision.weights import HUB_NAME, find_weights

COUNTS = {"ok": 50, "reject": 50, "new": 1000}
REPEATS = 2
# Seconds an image, with the model loaded and warm, and nothing decoded or compared.
TORCH = f"""
import time, torch, transformers
model, batch = transformers.AutoModel.from_pretrained("{HUB_NAME}"), torch.randn(8, 3, {SIDE}, {SIDE})
with torch.inference_mode():
    model(batch)
    start = time.perf_counter()
    for _ in range(20):
        model(batch)
print((time.perf_counter() - start) / 160)
"""


def findings(folder: Path) -> Iterator[Measurement]:
    rng, python = random.Random(0), TRAIN.build().with_name("python")
    find_weights()
    for name, count in COUNTS.items():
        (folder / name).mkdir()
        for number in range(count):
            (folder / name / f"{number}.jpg").write_bytes(jpeg(rng))
    runs = [(*_judge(folder), float(subprocess.check_output([python, "-c", TORCH]))) for _ in range(REPEATS)]
    ratios = [first.seconds / (each * sum(COUNTS.values())) for first, _, each in runs]
    yield Measurement("judge: its whole time, against torch's for the embeddings alone", ratios)
    yield Measurement(f"judge: seconds for {COUNTS['new']:,} images", [first.seconds for first, _, _ in runs])
    yield Measurement("judge: peak MB", [first.megabytes for first, _, _ in runs])
    yield Measurement(
        "judge: with the folders swapped, against the first run", [b.seconds / a.seconds for a, b, _ in runs]
    )


def _judge(folder: Path) -> tuple[Usage, Usage]:
    """With an empty cache, and then under the opposite criterion."""
    shutil.rmtree(folder / "cache", ignore_errors=True)
    command = ["-m", "ccicl", "judge", folder / "new", "--out", folder / "verdicts.csv"]
    first, second = (
        run_python([*command, "--ok", folder / ok, "--reject", folder / reject], {"CCICL_CACHE": str(folder / "cache")})
        for ok, reject in (("ok", "reject"), ("reject", "ok"))
    )
    return first, second
