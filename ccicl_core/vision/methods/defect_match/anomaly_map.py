"""Finds the most suspect place in a picture: where its patches are furthest from those of clean pictures."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ccicl_core.vision.methods.defect_match.features import GRID
from ccicl_core.vision.pictures import Embeddings, Floats

RelativeBox = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the side
BLUR = 0.5  # in patches
PEAK, BROAD = 3, 200  # how many of the worst patches make each level
EDGE, MOST_PATCHES = 0.55, 64  # The suspect place ends this far up from the map's median to its peak.
FLOOR = 50  # is added to each distance, so that a copy of a picture is not infinitely near. Rounding makes about 20.


@dataclass(frozen=True, eq=False)
class Encoded:
    embeddings: Embeddings
    is_reject: bool
    group: Hashable  # Pictures of the same part are not compared with each other.

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(self.embeddings.mean(axis=0), np.float32)


def nearest_distances(patches: Embeddings, others: Embeddings) -> Floats:
    """The squared distance from each of `patches` to the nearest of `others`."""
    ours, theirs = patches.astype(np.float32), others.astype(np.float32)
    nearness = ours @ theirs.T
    nearness -= np.einsum("ij,ij->i", theirs, theirs) / 2
    return np.asarray(np.einsum("ij,ij->i", ours, ours) - 2 * nearness.max(axis=1) + FLOOR, np.float32)


def smoothed(distances: Floats) -> Floats:
    return np.asarray(ndimage.gaussian_filter(distances.reshape(GRID, GRID), BLUR)).ravel()


def top_k_scores(distances: Floats) -> Floats:
    """The logarithms of the worst few, for small defects, and of the worst fifth, for large ones."""
    ordered = np.sort(distances)
    return np.log(np.array([ordered[-PEAK:].mean(), ordered[-BROAD:].mean()], np.float32))


@dataclass(frozen=True, eq=False)
class AnomalyMap:
    embeddings: Embeddings
    distances: Floats  # of each patch, row by row
    levels: Floats
    places: np.ndarray[tuple[int, ...], np.dtype[np.intp]]  # the suspect patches, the worst first
    shares: Floats  # their weights, which sum to 1
    descriptor: Floats  # their mean
    image_distance: float  # how much of it is unlike the first clean picture, or of that one is missing. A logarithm.

    @classmethod
    def of(cls, embeddings: Embeddings, clean: Sequence[Embeddings]) -> "AnomalyMap":
        distances = smoothed(np.stack([nearest_distances(embeddings, one) for one in clean]).min(axis=0))
        excess = distances - (1 - EDGE) * np.median(distances) - EDGE * distances.max()
        places = np.argsort(-excess, kind="stable")[: np.clip(np.sum(excess > 0), 1, MOST_PATCHES)]
        shares = (excess[places] + 1) / np.sum(excess[places] + 1)
        levels = top_k_scores(distances)
        image_distance = max(levels[1], top_k_scores(nearest_distances(clean[0], embeddings))[1])
        return cls(embeddings, distances, levels, places, shares, shares @ embeddings[places], float(image_distance))

    def residual_ratio(self, other: Embeddings) -> float:
        """How far another picture is from the suspect place, against how far the clean ones are. A logarithm."""
        theirs, cleans = nearest_distances(self.embeddings[self.places], other), self.distances[self.places]
        return float(np.log((self.shares @ theirs) / (self.shares @ cleans)))

    @property
    def box(self) -> RelativeBox:
        """Around the suspect patches that touch the worst one."""
        marked = np.zeros(GRID**2, bool)
        marked[self.places] = True
        regions, _ = ndimage.label(marked.reshape(GRID, GRID), np.ones((3, 3)))
        rows, columns = ndimage.find_objects(regions)[regions.flat[self.places[0]] - 1]
        return columns.start / GRID, rows.start / GRID, columns.stop / GRID, rows.stop / GRID
