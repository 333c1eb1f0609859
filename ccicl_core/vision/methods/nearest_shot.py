"""Nearest-shot: a picture takes the side of the example that is most like it as a whole."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from ccicl_core.cache import short_hash
from ccicl_core.grouping import grouped, seeded
from ccicl_core.images import padded
from ccicl_core.parallel import map_all
from ccicl_core.vision.encoders import Encoder
from ccicl_core.vision.encoders.cache import cached
from ccicl_core.vision.encoders.dinov2 import dinov2
from ccicl_core.vision.methods.protocol import UNLIKE_EXAMPLES, Method, Prediction
from ccicl_core.vision.pictures import SIDES, Embeddings, Example, Floats, Picture, Side

VERSION = 2  # Raise it when a change here may change a score.
SIDE = 224
# These were chosen on training categories; see docs/results.md.
LAYERS = (6, 8, 12)  # The middle layers tell textures apart, and the last one things.
WORST_SHARE, REVERSE_WEIGHT = 0.1, 0.5
SHORTLIST = 16  # examples of a side are compared patch by patch, so that more of them cost little time
FAR = 1.1  # A picture is unlike the examples if it is this much further from them than any is from the others.
FEWEST_FOR_FAR, MOST_FOR_FAR = 8, 200  # examples

Neighbours = Mapping[Side, Sequence[tuple[float, Example]]]  # with their distances, the nearest first


class NearestShot(Method):
    close_call = (0.49, 0.51)  # Its scores are ratios of distances, which crowd around a half.

    def __init__(self, shown_at: int = 2 * SIDE) -> None:
        """It compares pictures as a row of that size shows them."""
        self._shown_at = shown_at

    @cached_property
    def encoder(self) -> Encoder:
        return dinov2(LAYERS, "f32")

    @cached_property
    def fingerprint(self) -> str:
        return short_hash(VERSION, self.encoder.fingerprint, self._shown_at)

    def fit(self, examples: Sequence[Example]) -> Self:
        means = map_all(examples, lambda example: _mean_direction(self._embed(example.picture)), "Examples encoded")
        self._means, self._far = dict(zip(examples, means, strict=True)), math.inf
        if len(examples) >= FEWEST_FOR_FAR and len({example.group for example in examples}) > 1:
            sample = seeded(0, "far").sample(examples, min(len(examples), MOST_FOR_FAR))
            others = map_all(sample, lambda own: self.neighbours(own.picture, own.group), "Examples compared")
            self._far = FAR * max(map(_least_distance, others))
        if self._embed(examples[0].picture).shape[1] > 1:
            self.notes = [
                "Warning: nearest-shot ignores motion, and on real clips of fights it was no better than chance. "
                "No model was tried on them."
            ]
        return self

    def predict(self, picture: Picture, without: str | None = None) -> Prediction:
        return self.by_neighbours(self.neighbours(picture, without))

    def neighbours(self, picture: Picture, without: str | None) -> Neighbours:
        query = self._embed(picture)
        mean, directions = _mean_direction(query), _directions(query)
        others = sorted(self._means, key=lambda example: -float(self._means[example] @ mean))
        sides = grouped((example for example in others if example.group != without), lambda example: example.side)
        return {
            side: sorted(
                ((_distance(directions, _directions(self._embed(shot.picture))), shot) for shot in shots[:SHORTLIST]),
                key=lambda pair: pair[0],
            )
            for side, shots in sides.items()
        }

    def by_neighbours(self, neighbours: Neighbours) -> Prediction:
        (to_ok, ok), (to_reject, reject) = (neighbours[side][0] for side in SIDES)
        score = to_ok / (to_ok + to_reject) if to_ok + to_reject else 0.5
        review = UNLIKE_EXAMPLES if _least_distance(neighbours) > self._far else ""
        return Prediction(score, reject if score >= 0.5 else ok, review)

    def _embed(self, picture: Picture) -> Embeddings:
        """By layer, frame, patch and feature."""

        def encode() -> Embeddings:
            squares = [padded(frame, self._shown_at).resize((SIDE, SIDE)) for frame in picture.frames()]
            features = np.stack(list(map(self.encoder.embed, squares)), axis=1)
            layers, frames, rows, columns, width = features.shape
            if frames > 1:  # Each four patches become one, which keeps a clip small.
                features = features.reshape(layers, frames, rows // 2, 2, columns // 2, 2, width).mean(axis=(3, 5))
            features = features.reshape(layers, frames, -1, width)
            return np.asarray(np.round(features * (127 / np.abs(features).max(axis=-1, keepdims=True))), np.int8)

        return cached(picture, self.fingerprint, encode)


def _directions(embeddings: Embeddings) -> Floats:
    """By layer, patch and feature. The order of a clip's frames is lost."""
    patches = embeddings.reshape(len(embeddings), -1, embeddings.shape[-1]).astype(np.float32)
    return np.asarray(patches / np.sqrt(np.einsum("lpf,lpf->lp", patches, patches))[..., None])


def _mean_direction(embeddings: Embeddings) -> Floats:
    mean = _directions(embeddings).mean(axis=1).ravel()
    return np.asarray(mean / np.linalg.norm(mean))


def _distance(query: Floats, shot: Floats) -> float:
    """Each patch is matched with the most similar in the other picture, and only the worst matches count.

    What the two share, such as a large and constant part, is thus discounted. What the query has and the shot lacks
    counts in full, and what the shot has and the query lacks counts too, or a clean part would be like a cracked one.
    """
    cosines = query @ shot.transpose(0, 2, 1)
    misses = (np.sort(1 - cosines.max(axis=axis).mean(axis=0)) for axis in (2, 1))
    forward, reverse = (float(miss[-int(WORST_SHARE * len(miss)) :].mean()) for miss in misses)
    return max(0.0, round((forward + REVERSE_WEIGHT * reverse) / (1 + REVERSE_WEIGHT), 5))


def _least_distance(neighbours: Neighbours) -> float:
    return min(pairs[0][0] for pairs in neighbours.values())
