"""Whole verdicts of `ccicl judge` (decode, encode, match), beside AnomalyDINO's on the same files."""

import json
import os
import random
import subprocess
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

from benchmarks import rivals
from benchmarks.generated import jpeg
from benchmarks.measure import Measurement, Usage, ratios, run_python
from ccicl_core.engines.environments import TRAIN
from ccicl_core.images import decode_file
from ccicl_core.vision.encoders.dinov2 import PATCH, WIDTH
from ccicl_core.vision.encoders.runtime import precision
from ccicl_core.vision.methods.defect_match.design import LAYERS
from ccicl_core.vision.methods.defect_match.features import Features
from ccicl_core.vision.pictures import Floats, Picture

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
    yield Measurement(f"judge: peak MB with {FEW} examples of 20 megapixels", [bench.large().megabytes], at_most=2000)
    bench.fill_cache()
    yield Measurement(f"judge: peak MB with {MOST:,} examples", [bench.judge(MOST, 1).megabytes], at_most=2000)


def _random_embeddings(image: Image.Image) -> Floats:
    shape = len(LAYERS), image.height // PATCH, image.width // PATCH, WIDTH
    return np.random.default_rng(np.asarray(image)[0, 0]).standard_normal(shape, np.float32)


class _Bench:
    def __init__(self, folder: Path) -> None:
        self._folder, self._rng = folder, random.Random(0)
        self._cache = {"CCICL_CACHE": str(folder / "cache")}
        self._sides = {side: self._new(MOST // 2) for side in ("--ok", "--reject")}

    def peer(self) -> float:
        """Seconds a verdict."""
        examples = [path for paths in self._sides.values() for path in paths[: FEW // 2]]
        command = [TRAIN.build().with_name("python"), Path(rivals.__file__).with_name("anomaly_dino.py")]
        task = json.dumps([(examples, self._new(PICTURES))], default=str)
        return float(json.loads(subprocess.check_output(command, input=task, text=True))[0]["seconds"] / PICTURES)

    def large(self) -> Usage:
        """Twenty examples of 20 megapixels, looked at as closely as it ever chooses to."""
        paths = self._new(FEW + 1)
        for path in paths:
            decode_file(path).image.resize((5472, 3648)).save(path)
        flags = [f"--{'reject' if place % 2 else 'ok'}={path}" for place, path in enumerate(paths[1:])]
        return run_python(
            ["-m", "ccicl", "judge", paths[0], *flags, "--image-size=1792", "--out", self._folder / "large.csv"],
            self._cache,
        )

    def ours(self, examples: int) -> float:
        """The first run caches the examples. The difference of the others leaves out start-up."""
        _, short, long = (self.judge(examples, count).seconds for count in (2, 2, 2 + PICTURES))
        return (long - short) / PICTURES

    def judge(self, examples: int, pictures: int) -> Usage:
        flags = [f"{side}={path}" for side, paths in self._sides.items() for path in paths[: examples // 2]]
        command = ["-m", "ccicl", "judge", *self._new(pictures), *flags, "--no-self-check"]
        return run_python([*command, "--out", self._folder / "verdicts.csv"], self._cache)

    def fill_cache(self) -> None:
        """With random embeddings, which take as much memory as real ones and save a quarter of an hour."""
        features = Features()
        with patch.dict(os.environ, self._cache), patch.object(features.encoder, "embed", _random_embeddings):
            for path in (path for paths in self._sides.values() for path in paths):
                features.of(Picture.of([decode_file(path).image]))

    def _new(self, count: int) -> list[Path]:
        """No cache has seen them."""
        paths = [self._folder / f"{self._rng.getrandbits(64)}.jpg" for _ in range(count)]
        for path in paths:
            path.write_bytes(jpeg(self._rng))
        return paths
