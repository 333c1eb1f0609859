"""A picture or clip as a set of patch features, and the distance between two such sets."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from PIL import Image

from ccicl_core.vision.dinov2 import PATCH, WIDTH, Dinov2, Floats
from ccicl_core.vision.embedder import Codes

SIDE = 224
GRID = SIDE // PATCH

# These were chosen on training categories; see docs/results.md.
LAYERS = (6, 8, 12)  # The middle layers tell textures apart, and the last one things.
WORST_SHARE = 0.1
SHOT_WEIGHT = 0.5

FEATURES = 1  # Raise it when `PatchEncoder` changes.
METHOD = f"features {FEATURES}, worst {WORST_SHARE}, shot {SHOT_WEIGHT}"  # Logged answers count for the same one only.


class PatchEncoder:
    def __init__(self) -> None:
        self.model = Dinov2(SIDE, LAYERS, gelu="tanh")  # Stored answers come from this form of GELU, in float32.
        self.version = self.space = f"{FEATURES}/{self.model.digest}"
        self.shape: tuple[int, ...] = len(LAYERS), -1, WIDTH

    def encode(self, frames: Sequence[Image.Image]) -> Codes:
        """A clip is the patches of all its frames, each four averaged into one. Their order in time is lost."""
        features = np.stack([self.model.features(frame) for frame in frames], axis=1)
        if len(frames) > 1:
            features = features.reshape(len(LAYERS), -1, 2, GRID // 2, 2, WIDTH).mean(axis=(2, 4)).astype(np.float32)
        features = features.reshape(len(LAYERS), -1, WIDTH)
        return np.asarray(np.round(features * (127 / np.abs(features).max(axis=2, keepdims=True))), np.int8)


class Patches:
    def __init__(self, codes: Codes) -> None:
        self.codes = codes  # by layer, patch and feature. Only directions matter, and a byte holds those well enough.

    @cached_property
    def _scales(self) -> Floats:
        return np.asarray(1 / np.linalg.norm(self.codes.astype(np.float32), axis=2, keepdims=True), np.float32)

    def directions(self) -> Floats:
        return self.codes.astype(np.float32) * self._scales

    @cached_property
    def summary(self) -> Floats:
        """One direction for the whole picture, which is quick to compare."""
        mean = self.directions().mean(axis=1).ravel()
        direction: Floats = mean / np.linalg.norm(mean)
        return direction


def distances(query: Patches, shots: Sequence[Patches]) -> list[float]:
    """Each patch is matched with its likest in the other picture, and only the worst matches count.

    What the two share, such as a large and constant part, is thus discounted. What the query has and the shot lacks
    counts in full, and what the shot has and the query lacks counts too, or a clean part would be like a cracked one.
    """
    directions, found = query.directions(), []
    for shot in shots:
        likeness = directions @ shot.directions().transpose(0, 2, 1)
        of_query, of_shot = (_worst(1 - likeness.max(axis=axis).mean(axis=0)) for axis in (2, 1))
        found.append(max(0.0, round((of_query + SHOT_WEIGHT * of_shot) / (1 + SHOT_WEIGHT), 5)))
    return found


def _worst(gaps: Floats) -> float:
    return float(np.sort(gaps)[-int(WORST_SHARE * len(gaps)) :].mean())
