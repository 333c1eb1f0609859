"""The client's CPU time beside inspect_ai's, and its memory for ten times the rows."""

import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks import generated
from benchmarks.instant_server import MODEL, instant_server
from benchmarks.measure import Measurement, Usage, ratios, run, run_python
from ccicl_core.engines.environments import Environment

RIVALS = Path(__file__).resolve().with_name("rivals")
INSPECT = Environment("test-inspect", "inspect", (RIVALS / "inspect.txt",), gigabytes=1)
REPEATS = 3
FEW, MANY = 100, 700  # rows; their difference leaves start-up out
MEMORY = {"images": (2000, 1), "64 frames": (400, 16)}  # the fewer rows, and the frames of a picture


def cpu_findings(folder: Path) -> Iterator[Measurement]:
    python, files = INSPECT.build().with_name("python"), [_write(folder, rows, 1) for rows in (FEW, MANY)]

    def theirs(rows: Path, url: str) -> Usage:
        return run([python, RIVALS / "with_inspect.py", rows, url, MODEL, folder / "logs"], {})

    ours_ms: list[float] = []
    their_ms: list[float] = []
    with instant_server() as url:
        theirs(files[0], url)  # Its first start compiles its modules.
        for _ in range(REPEATS):
            for client, milliseconds in ((_ours, ours_ms), (theirs, their_ms)):
                few, many = (client(rows, url).cpu_seconds for rows in files)
                milliseconds.append(1000 * (many - few) / (MANY - FEW))
    yield Measurement("inspect_ai's CPU time for a request, against ours", ratios(their_ms, ours_ms), at_least=10)
    yield Measurement("  ours, in ms", ours_ms)
    yield Measurement("  inspect_ai's, in ms", their_ms)


def memory_findings(folder: Path) -> Iterator[Measurement]:
    with instant_server() as url:
        for name, (rows, frames) in MEMORY.items():
            files = [_write(folder, count, frames) for count in (rows, 10 * rows)]
            few, many = ([_ours(file, url).megabytes for _ in range(REPEATS)] for file in files)
            yield Measurement(f"{name}: peak memory for {10 * rows:,} rows, against {rows:,}", ratios(many, few), 1.3)
            yield Measurement(f"  MB for {10 * rows:,}", many, at_most=300)


def _ours(rows: Path, url: str) -> Usage:
    shutil.rmtree(out := rows.with_name("results"), ignore_errors=True)
    return run_python(["-m", "eval_client", "--endpoint", url, "--data", rows, "--out", out], {})


def _write(parent: Path, rows: int, frames: int) -> Path:
    """Images of 448 px, or frames of 224. A few pictures serve for all, and bytes after their end set them apart."""
    folder, rng, side = parent / f"{rows}x{frames}", random.Random(0), 448 if frames == 1 else 224
    pictures = [generated.jpeg(rng, side, side // 14, quality=95) for _ in range(16)]
    samples = generated.sample_paths(folder, rows // 2, frames)
    for path in (path for sample in samples for path in sample):
        Path(path).write_bytes(rng.choice(pictures) + rng.randbytes(8))
    generated.write_rows(folder, samples)
    return folder / "test.jsonl"
