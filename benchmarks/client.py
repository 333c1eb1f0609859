"""The client's CPU time beside a bare SDK loop's and inspect_ai's, and its memory for many rows."""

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
FEW, MANY = 40, 340  # rows; their difference leaves start-up out
MEMORY = {"4 images": (20_000, 1), "64 frames": (4000, 16)}  # the rows, and the frames of a picture


def cpu_findings(folder: Path) -> Iterator[Measurement]:
    python, files = INSPECT.build().with_name("python"), [_write(folder, rows, 1) for rows in (FEW, MANY)]

    def theirs(rows: Path, url: str) -> Usage:
        return run([python, RIVALS / "with_inspect.py", rows, url, MODEL, folder / "logs"], {})

    def bare(rows: Path, url: str) -> Usage:
        return run_python([RIVALS / "with_bare_sdk.py", rows, url, MODEL, folder / "replies.jsonl"], {})

    times: dict[object, list[float]] = {_ours: [], bare: [], theirs: []}
    with instant_server() as url:
        theirs(files[0], url)  # Its first start compiles its modules.
        for _ in range(REPEATS):
            for client in (_ours, bare, theirs):
                few, many = (client(rows, url).cpu_seconds for rows in files)
                times[client].append(1000 * (many - few) / (MANY - FEW))
    yield Measurement("Our CPU time for a request, against a bare SDK loop's", ratios(times[_ours], times[bare]), 1.3)
    yield Measurement("inspect_ai's, against ours", ratios(times[theirs], times[_ours]), at_least=4)
    for name, milliseconds in zip(("ours", "the bare loop's", "inspect_ai's"), times.values(), strict=True):
        yield Measurement(f"  {name}, in ms", milliseconds)


def memory_findings(folder: Path) -> Iterator[Measurement]:
    with instant_server() as url:
        for name, (rows, frames) in MEMORY.items():
            megabytes = _ours(_write(folder, rows, frames), url).megabytes
            yield Measurement(f"Peak MB for {rows:,} rows of {name}", [megabytes], at_most=400)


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
