"""Whole verdicts of `ccicl judge` (decode, encode, match), beside AnomalyDINO's on the same files."""

import os
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

from benchmarks.defect_match.peer import ask_peer
from benchmarks.generated import jpeg
from benchmarks.measure import Measurement, Usage, ratios, run_python
from ccicl_core.images import decode_file
from ccicl_core.vision.defects.encoder import SIDE, DefectEncoder
from ccicl_core.vision.embedder import Codes, Embedder
from ccicl_core.vision.runtime import precision
from data_prep.media.rendering import Rendering

FEW, MANY, MOST = 20, 200, 2000  # examples, half of them rejects
PICTURES, REPEATS = 30, 2


def findings(folder: Path) -> Iterator[Measurement]:
    bench = _Bench(folder)
    runs = [(bench.peer(), bench.ours(FEW), bench.ours(MANY)) for _ in range(REPEATS)]
    peer, few, many = zip(*runs, strict=True)
    yield Measurement(
        f"judge: pictures a second in {precision()}, with {FEW} examples", [1 / seconds for seconds in few]
    )
    yield Measurement("judge: that, against AnomalyDINO's", ratios(peer, few), at_least=2)
    yield Measurement(f"judge: a verdict's time with {MANY} examples, against {FEW}", ratios(many, few), at_most=1.5)
    bench.fill_cache()
    yield Measurement(f"judge: peak MB with {MOST:,} examples", [bench.judge(MOST, 1).megabytes], at_most=2000)


class _RandomCodes(DefectEncoder):
    def encode(self, frames: Sequence[Image.Image]) -> Codes:
        return np.random.default_rng(np.asarray(frames[0])[0, 0]).integers(-40, 40, self.shape, np.int8)


class _Bench:
    def __init__(self, folder: Path) -> None:
        self._folder, self._rng = folder, random.Random(0)
        self._cache = {"CCICL_CACHE": str(folder / "cache")}
        self._sides = {side: self._new(MOST // 2) for side in ("--ok", "--reject")}

    def peer(self) -> float:
        """Seconds a verdict."""
        examples = [path for paths in self._sides.values() for path in paths[: FEW // 2]]
        return ask_peer([(examples, self._new(PICTURES))])[0].seconds / PICTURES

    def ours(self, examples: int) -> float:
        """The first run caches the examples. The difference of the others leaves out start-up."""
        _, short, long = (self.judge(examples, count).seconds for count in (2, 2, 2 + PICTURES))
        return (long - short) / PICTURES

    def judge(self, examples: int, pictures: int) -> Usage:
        flags = [f"{side}={path}" for side, paths in self._sides.items() for path in paths[: examples // 2]]
        command = ["-m", "ccicl", "judge", *self._new(pictures), *flags, "--no-self-check"]
        return run_python([*command, "--out", self._folder / "verdicts.csv"], self._cache)

    def fill_cache(self) -> None:
        """With random codes, which take as much memory as real ones and save a quarter of an hour."""
        with patch.dict(os.environ, self._cache):
            embedder = Embedder(_RandomCodes())
        for path in (path for paths in self._sides.values() for path in paths):
            embedder.codes([Rendering(SIDE).square(decode_file(path).image)], path.name)

    def _new(self, count: int) -> list[Path]:
        """No cache has seen them."""
        paths = [self._folder / f"{self._rng.getrandbits(64)}.jpg" for _ in range(count)]
        for path in paths:
            path.write_bytes(jpeg(self._rng))
        return paths
