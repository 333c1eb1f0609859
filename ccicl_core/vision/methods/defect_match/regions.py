"""Cuts an anomaly map into its suspect regions, and describes each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from ccicl_core.vision.methods.defect_match.design import EDGE, FLOOR, MOST_REGIONS, PEAK
from ccicl_core.vision.methods.defect_match.features import unit
from ccicl_core.vision.methods.defect_match.memory_bank import Cells, Comparison, match, top_mean
from ccicl_core.vision.pictures import Box, Embeddings, Example, Floats

MOST_PATCHES = 64  # of a region describe it
_TOUCHING = np.ones((3, 3))


@dataclass(frozen=True, eq=False)
class Suspect:
    """A region, as the method sees it."""

    edges: tuple[float, ...]  # left, top, right and bottom, as shares of the picture's sides
    share: float  # of the picture's area
    levels: Floats  # of each cue
    descriptor: Floats  # three directions: of its patches, of their residuals from the clean ones, and of the picture
    patches: Embeddings
    weights: Floats  # of the patches, which sum to 1
    distance: float  # from the clean examples

    def box(self, size: tuple[int, int]) -> Box:
        left, top, right, bottom = (int(edge * size[axis % 2]) for axis, edge in enumerate(self.edges))
        return left, top, max(right, left + 1), max(bottom, top + 1)

    def residual_ratio(self, other: Embeddings) -> float:
        """How far another picture is from this region, against how far the clean ones are. A logarithm."""
        return float(np.log((self.weights @ match(self.patches, other)[0] + FLOOR) / self.distance))


@dataclass(frozen=True, eq=False)
class AnomalyMap:
    embeddings: Embeddings
    compared: Comparison
    cues: Floats  # by cue, row and column: the three maps of the comparison, with what the examples taught
    bank: Embeddings  # the patches that the comparison names
    centre: Floats  # their mean


def find_suspects(anomaly_map: AnomalyMap, leading: int, marked: Cells) -> list[Suspect]:
    """The regions follow the cue `leading`, the oddest first. Cells that a user has marked make one region."""
    embeddings, compared, cues, centre = (
        anomaly_map.embeddings,
        anomaly_map.compared,
        anomaly_map.cues,
        anomaly_map.centre,
    )
    heights, whole = np.exp(cues[leading]), embeddings.mean(axis=(0, 1)) - centre

    def suspect(cells: Cells, around: Cells) -> Suspect:
        chosen = np.argsort(-np.where(cells, heights, -1), axis=None)[: min(MOST_PATCHES, cells.sum())]
        places = np.unravel_index(chosen, cells.shape)
        weights = heights[places] - _edge(heights, float(heights[places][0]))
        weights = np.maximum(weights, 0) + 1
        weights /= weights.sum()
        own = weights @ embeddings[places]
        rows, columns = ndimage.find_objects(cells.astype(int))[0]
        height, width = cells.shape
        return Suspect(
            (columns.start / width, rows.start / height, columns.stop / width, rows.stop / height),
            float(cells.mean()),
            np.array([top_mean(cue[around], PEAK) for cue in cues]),
            unit(
                np.stack([own - centre, own - weights @ anomaly_map.bank[compared.nearest[places]].mean(axis=1), whole])
            ),
            embeddings[places],
            weights,
            float(weights @ np.exp(compared.fine[places])),
        )

    if marked.any():
        return [suspect(marked, ndimage.binary_dilation(marked, _TOUCHING))]
    return [suspect(*region) for region in _regions(heights)]


def _regions(heights: Floats) -> Iterator[tuple[Cells, Cells]]:
    """Each with its surroundings, in which no later one may lie."""
    left = np.ones(heights.shape, bool)
    for _ in range(MOST_REGIONS):
        peak = np.where(left, heights, -1).argmax()
        labels, _ = ndimage.label(left & (heights >= _edge(heights, float(heights.flat[peak]))), _TOUCHING)
        cells = labels == labels.flat[peak]
        around = ndimage.binary_dilation(cells, _TOUCHING, 2) & left
        yield cells, around
        left = left & ~around
        if not (heights[left] > np.median(heights)).any():
            return


def _edge(heights: Floats, peak: float) -> float:
    return min(peak, float((1 - EDGE) * np.median(heights) + EDGE * peak))


def marked_cells(example: Example | None, shape: Sequence[int]) -> Cells:
    """Those that hold much of its mask, against the cell that holds most."""
    if not (example and example.mask):
        return np.zeros(shape, bool)
    cover = np.asarray(example.mask().convert("F").resize((shape[1], shape[0]), Image.Resampling.BOX))
    return np.asarray(cover > cover.max() / 4)
