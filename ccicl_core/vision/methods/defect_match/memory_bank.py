"""The patch embeddings of clean pictures, and how far another picture's are from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ccicl_core.vision.encoders.tiling import tiles_of
from ccicl_core.vision.pictures import Embeddings, Floats

NEAREST = 8  # A tile is compared with this many of the bank's, so more examples and more pixels cost no more for it.
# Each is added to a squared distance, so that a copy of a picture is not infinitely near. Rounding makes about 20.
FLOOR, LAYOUT_FLOOR = 50, 20
FINE_BLUR, LAYOUT_BLUR, MISSING_BLUR = 0.5, 1.5, 1.0  # in patches
Cells = NDArray[np.bool_]  # some of a grid's patches


@dataclass(frozen=True, eq=False)
class Tile:
    embeddings: Embeddings  # by row, column and feature
    group: str | None = None
    usable: Cells | None = None  # of a defective example: the patches that are not its defect

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(self.embeddings.mean(axis=(0, 1)), np.float32)

    @cached_property
    def layout(self) -> Embeddings:
        """Blurred, so that each embedding says what lies beside what."""
        blurred = ndimage.gaussian_filter(self.embeddings.astype(np.float32), (LAYOUT_BLUR, LAYOUT_BLUR, 0))
        return np.asarray(blurred[::2, ::2].round(), np.int8)


class Comparison(NamedTuple):
    """Each map is the logarithm of a distance, by row and column."""

    fine: Floats  # from each patch to the nearest clean one
    layout: Floats  # the same for neighbourhoods, which shows what is misplaced
    missing: Floats  # from the patches of the most similar clean picture to this one's
    nearest: Embeddings  # for each patch, the mean of the nearest one in each clean picture


class MemoryBank:
    def __init__(self, tiles: Sequence[Tile]) -> None:
        self._tiles, self._means = tiles, np.array([tile.mean for tile in tiles])

    def compare(self, embeddings: Embeddings, without: str | None, agreeing: int = 1) -> Comparison:
        """A patch counts as near only if `agreeing` of the bank's tiles have one like it."""
        rows = [
            [self._compare(Tile(embeddings[place]), without, agreeing) for place in row]
            for row in tiles_of(embeddings.shape[:2])
        ]
        return Comparison(*(np.vstack([np.hstack([tile[part] for tile in row]) for row in rows]) for part in range(4)))

    def _compare(self, tile: Tile, without: str | None, agreeing: int) -> Comparison:
        ranked = [
            self._tiles[place] for place in np.linalg.norm(self._means - tile.mean, axis=1).argsort(kind="stable")
        ]
        others = list(islice((other for other in ranked if other.group != without), NEAREST)) or ranked[:1]
        shape, fine, nearest, missing = tile.embeddings.shape[:2], [], [], []
        for other in others:
            forward, places, backward = match(tile.embeddings, other.embeddings, other.usable)
            fine.append(forward + FLOOR)
            nearest.append(flat(other.embeddings)[places])
            missing.append(_blurred(backward.reshape(other.embeddings.shape[:2]) + FLOOR, MISSING_BLUR))
        layout = match(tile.layout, np.concatenate([flat(other.layout) for other in others]))[0] + LAYOUT_FLOOR
        fine_map = _blurred(np.sort(fine, axis=0)[:agreeing].mean(axis=0).reshape(shape), FINE_BLUR)
        return Comparison(
            np.log(fine_map),
            _blurred(np.log(_resized(layout.reshape(tile.layout.shape[:2]), shape)), FINE_BLUR),
            np.log(_resized(min(missing, key=lambda distances: top_mean(distances, 10)), shape)),
            np.asarray(np.mean(nearest, axis=0, dtype=np.float32), np.int8).reshape(tile.embeddings.shape),
        )


def split(embeddings: Embeddings, group: str, usable: Cells | None = None) -> list[Tile]:
    places = chain(*tiles_of(embeddings.shape[:2]))
    if usable is None:
        return [Tile(embeddings[place], group) for place in places]
    return [Tile(embeddings[place], group, usable[place]) for place in places if usable[place].any()]


def match(ours: Embeddings, theirs: Embeddings, usable: Cells | None = None) -> tuple[Floats, NDArray[np.intp], Floats]:
    """The squared distance from each of ours to the nearest of theirs, which that is, and the same distances back."""
    first, second = flat(ours).astype(np.float32), flat(theirs).astype(np.float32)
    # Two more features add the squared lengths within the one matrix product.
    squares = np.c_[first, np.square(first).sum(axis=1), np.ones(len(first), np.float32)]
    squares = squares @ np.c_[-2 * second, np.ones(len(second), np.float32), np.square(second).sum(axis=1)].T
    backward = squares.min(axis=0)
    if usable is not None:
        squares[:, ~usable.ravel()], backward[~usable.ravel()] = np.inf, backward.min()
    places = squares.argmin(axis=1)
    return squares[np.arange(len(first)), places], places, backward


def flat(embeddings: Embeddings) -> Embeddings:
    return embeddings.reshape(-1, embeddings.shape[-1])


def top_mean(values: Floats, count: int) -> float:
    return float(np.sort(values, axis=None)[-count:].mean())


def _blurred(values: Floats, patches: float) -> Floats:
    return np.asarray(ndimage.gaussian_filter(values, patches))


def _resized(values: Floats, shape: Sequence[int]) -> Floats:
    return values[np.ix_(*(np.arange(new) * old // new for old, new in zip(values.shape, shape, strict=True)))]
