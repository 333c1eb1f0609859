"""A picture as 32 x 32 short vectors, which change little when the part is turned."""

from pathlib import Path

import numpy as np
from PIL import Image

from ccicl_core.cache import file_hash, short_hash
from ccicl_core.images import padded
from ccicl_core.vision.encoders import Encoder
from ccicl_core.vision.encoders.cache import cached
from ccicl_core.vision.encoders.dinov2 import PATCH, dinov2
from ccicl_core.vision.encoders.runtime import precision
from ccicl_core.vision.pictures import Embeddings, Floats, Picture

SIDE, LAYERS = 448, (8, 10)
GRID = SIDE // PATCH
PROJECTION = Path(__file__).with_name("projection.npz")


class Features:
    def __init__(self) -> None:
        self._encoder = dinov2(LAYERS, precision())
        with np.load(PROJECTION) as arrays:
            self._matrix, self._centre, self._scale = (arrays[name] for name in ("matrix", "centre", "scale"))
        self.fingerprint = short_hash(self._encoder.fingerprint, SIDE, file_hash(PROJECTION))

    def of(self, picture: Picture) -> Embeddings:
        def encode() -> Embeddings:
            unit = directions(self._encoder, padded(picture.frames()[0], SIDE))
            return np.asarray(((unit @ self._matrix - self._centre) * self._scale).round().clip(-127, 127), np.int8)

        return cached(picture, self.fingerprint, encode)


def directions(encoder: Encoder, image: Image.Image) -> Floats:
    """A row for each patch, with the layers side by side."""
    features = encoder.embed(image)
    features = features.reshape(len(features), -1, features.shape[-1])
    return np.hstack(list(features / np.linalg.norm(features, axis=2, keepdims=True)))
