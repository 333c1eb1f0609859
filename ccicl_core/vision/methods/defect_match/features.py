"""A picture as a grid of short patch embeddings, which change little when the part is turned."""

from pathlib import Path

import numpy as np

from ccicl_core.cache import file_hash, short_hash
from ccicl_core.vision.encoders.cache import cached
from ccicl_core.vision.encoders.dinov2 import dinov2
from ccicl_core.vision.encoders.runtime import precision
from ccicl_core.vision.encoders.tiling import embed_in_tiles, grid_for
from ccicl_core.vision.methods.defect_match.design import LAYERS, SIDE
from ccicl_core.vision.pictures import Embeddings, Floats, Picture

PROJECTION = Path(__file__).with_name("projection.npz")


class Features:
    def __init__(self) -> None:
        self.encoder = dinov2(LAYERS, precision())
        with np.load(PROJECTION) as arrays:
            self._matrix, self._centre, self._scale = (arrays[name] for name in ("matrix", "centre", "scale"))
        self.fingerprint = short_hash(self.encoder.fingerprint, file_hash(PROJECTION))

    def of(self, picture: Picture, side: int = SIDE) -> Embeddings:
        """By row, column and feature. It looks at as many pixels as a square of `side` has."""
        grid = grid_for(picture.size, side, self.encoder.patch)

        def encode() -> Embeddings:
            projected = embed_in_tiles(self.encoder, picture.frames()[0], grid, self._projected)
            return np.asarray(projected.round().clip(-127, 127), np.int8)

        return cached(picture, short_hash(self.fingerprint, grid), encode)

    def _projected(self, layers: Floats) -> Floats:
        return np.asarray((side_by_side(layers) @ self._matrix.astype(np.float32) - self._centre) * self._scale)


def side_by_side(layers: Floats) -> Floats:
    return np.concatenate(list(unit(layers)), axis=-1)


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6), np.float32)
