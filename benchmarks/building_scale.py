"""How a build's time and memory grow from 2,000 to 20,000 images, in folders and in parquet shards."""

import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.building import build_twice
from benchmarks.generated import NAMES, SPEC, jpeg
from benchmarks.measure import Measurement

SMALL, LARGE = 2_000, 20_000
SHARD_ROWS = 5_000


def findings(folder: Path) -> Iterator[Measurement]:
    (folder / "spec.yaml").write_text(SPEC)
    _write_sources(folder)
    for layout in ("folders", "parquet"):
        (small, _), (large, again) = (build_twice(folder, f"{layout}{count}") for count in (SMALL, LARGE))
        growth = large.seconds / LARGE / (small.seconds / SMALL)
        yield Measurement(f"{layout}: time per image at {LARGE:,}, against that at {SMALL:,}", [growth], at_most=1.15)
        yield Measurement(f"  seconds for {LARGE:,}", [large.seconds])
        yield Measurement("  peak MB", [large.megabytes], at_most=500)
        yield Measurement("  an unchanged rebuild's time, against the first build's", [again.seconds / large.seconds])


def _write_sources(folder: Path) -> None:
    import pyarrow
    import pyarrow.parquet

    rng = random.Random(0)
    rows = []
    for number in range(1, LARGE + 1):
        name, content = NAMES[number % len(NAMES)], jpeg(rng)
        about = {"modality": "photo", "location": "bolt", "pathology": name}
        rows.append({"image": {"bytes": content, "path": f"{number}.jpg"}, "metadata": about})
        for count in (count for count in (SMALL, LARGE) if number <= count):
            (tree := folder / f"folders{count}" / "bolt" / name).mkdir(parents=True, exist_ok=True)
            (tree / f"{number}.jpg").write_bytes(content)
            if number == count or len(rows) == SHARD_ROWS:
                (shards := folder / f"parquet{count}").mkdir(exist_ok=True)
                pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), shards / f"{number}.parquet", 100)
        if len(rows) == SHARD_ROWS:
            rows.clear()
