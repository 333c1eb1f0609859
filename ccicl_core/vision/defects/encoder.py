"""A picture as 32 x 32 short vectors, which change little when the part is turned."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ccicl_core.cache import file_hash, short_hash
from ccicl_core.vision.dinov2 import PATCH, Dinov2, Floats
from ccicl_core.vision.embedder import Codes
from ccicl_core.vision.runtime import precision

SIDE, LAYERS = 448, (8, 10)
GRID = SIDE // PATCH
PROJECTION = Path(__file__).with_name("projection.npz")


class Projection(NamedTuple):
    matrix: Codes
    centre: Floats
    scale: float  # makes the result fit a byte


class DefectEncoder:
    def __init__(self) -> None:
        self._model = Dinov2(SIDE, LAYERS, precision())
        with np.load(PROJECTION) as arrays:
            self._projection = Projection(**arrays)
        self.space = short_hash(self._model.digest, SIDE, LAYERS, file_hash(PROJECTION))
        self.version = f"{precision()} {self.space}"
        self.shape: tuple[int, ...] = GRID**2, len(self._projection.centre)

    def encode(self, frames: Sequence[Image.Image]) -> Codes:
        (image,) = frames
        matrix, centre, scale = self._projection
        projected = (directions(self._model, image) @ matrix - centre) * scale
        return np.asarray(projected.round().clip(-127, 127), np.int8)


def directions(model: Dinov2, image: Image.Image) -> Floats:
    """A row for each patch, with the layers side by side."""
    features = model.features(image)
    return np.hstack(list(features / np.linalg.norm(features, axis=2, keepdims=True)))
