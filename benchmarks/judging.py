"""Whole verdicts of `ccicl judge` (decode, encode, match), beside AnomalyDINO's on the same files."""

import random
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.defect_match.peer import ask_peer
from benchmarks.generated import jpeg
from benchmarks.measure import Measurement, Usage, ratios, run_python
from ccicl_core.vision.runtime import VARIABLE, precision

FEW, MANY, MOST = 20, 200, 2000  # examples, half of them rejects
PICTURES, REPEATS = 40, 3


def findings(folder: Path) -> Iterator[Measurement]:
    bench = _Bench(folder)
    runs = [(bench.peer(), bench.ours(FEW), bench.ours(MANY), bench.ours(FEW, {VARIABLE: "1"})) for _ in range(REPEATS)]
    peer, few, many, exact = zip(*runs, strict=True)
    yield Measurement(f"judge: pictures a second in {precision()}, with {FEW} examples", [1 / one for one in few])
    yield Measurement("judge: that, against AnomalyDINO's", ratios(peer, few), at_least=2)
    yield Measurement("judge: the same with float32 forced", ratios(peer, exact))
    yield Measurement(f"judge: a verdict's time with {MANY} examples, against {FEW}", ratios(many, few), at_most=1.5)
    yield Measurement(f"judge: peak MB with {MOST:,} examples", [bench.judge(MOST, 1).megabytes], at_most=2000)


class _Bench:
    def __init__(self, folder: Path) -> None:
        self._folder, self._rng = folder, random.Random(0)
        self._sides = {side: self._new(MOST // 2) for side in ("--ok", "--reject")}

    def peer(self) -> float:
        """Seconds a verdict."""
        examples = [path for paths in self._sides.values() for path in paths[: FEW // 2]]
        return ask_peer([(examples, self._new(PICTURES))])[0].seconds / PICTURES

    def ours(self, examples: int, variables: Mapping[str, str] | None = None) -> float:
        """The first run caches the examples. The difference of the others leaves out start-up."""
        _, short, long = (self.judge(examples, count, variables).seconds for count in (2, 2, 2 + PICTURES))
        return (long - short) / PICTURES

    def judge(self, examples: int, pictures: int, variables: Mapping[str, str] | None = None) -> Usage:
        flags = [f"{side}={path}" for side, paths in self._sides.items() for path in paths[: examples // 2]]
        command = ["-m", "ccicl", "judge", *self._new(pictures), *flags, "--no-self-check"]
        cache = {"CCICL_CACHE": str(self._folder / "cache"), **(variables or {})}
        return run_python([*command, "--out", self._folder / "verdicts.csv"], cache)

    def _new(self, count: int) -> list[Path]:
        """No cache has seen them."""
        paths = [self._folder / f"{self._rng.getrandbits(64)}.jpg" for _ in range(count)]
        for path in paths:
            path.write_bytes(jpeg(self._rng))
        return paths
