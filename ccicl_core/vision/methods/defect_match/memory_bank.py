"""The patch embeddings of clean pictures, and how far another picture's are from them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ccicl_core.vision.encoders.tiling import tiles_of
from ccicl_core.vision.methods.defect_match.design import (
    FINE_BLUR,
    FLOOR,
    LAYOUT_BLUR,
    LAYOUT_FLOOR,
    MISSING_BLUR,
    NEAREST,
)
from ccicl_core.vision.pictures import Embeddings, Floats

REMEMBERED = 4096  # matches, of 13 kB each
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
        mixed = ndimage.gaussian_filter(self.embeddings.astype(np.float32), (LAYOUT_BLUR, LAYOUT_BLUR, 0))
        return np.asarray(mixed[::2, ::2].round(), np.int8)

    @cached_property
    def _digest(self) -> bytes:
        content = self.embeddings.tobytes(), b"" if self.usable is None else self.usable.tobytes()
        return hashlib.sha1(b"".join([str(self.embeddings.shape).encode(), *content]), usedforsecurity=False).digest()

    def match(self, other: "Tile") -> list[NDArray[Any]]:
        """By patch: the distance to the other's nearest, and which that is. Then the layout and missing maps."""
        if not (found := _remembered(self._digest, other._digest)):
            forward, nearest, backward = match(self.embeddings, other.embeddings, other.usable)
            layout = match(self.layout, other.layout)[0].reshape(self.layout.shape[:2]) + LAYOUT_FLOOR
            missing = blurred(backward.reshape(other.embeddings.shape[:2]) + FLOOR, MISSING_BLUR)
            found[:] = forward + FLOOR, nearest.astype(np.int32), layout, missing
        return found


@lru_cache(REMEMBERED)
def _remembered(*digests: bytes) -> list[NDArray[Any]]:
    """A place for a match. A fit needs most of them three times, and the fit after a correction needs them again."""
    return []


class Comparison(NamedTuple):
    """Each map is the logarithm of a distance, by row and column."""

    fine: Floats  # from each patch to the nearest clean one
    layout: Floats  # the same for neighbourhoods, which shows what is misplaced
    missing: Floats  # from the patches of the most similar clean picture to this one's
    nearest: NDArray[
        np.intp
    ]  # for each patch, the bank's nearest in each tile that it was compared with, the best first


class MemoryBank:
    def __init__(self, tiles: Sequence[Tile]) -> None:
        self._tiles, self._means = tiles, np.array([tile.mean for tile in tiles])
        self._starts = np.cumsum([0, *(len(flat(tile.embeddings)) for tile in tiles)])

    @cached_property
    def patches(self) -> Embeddings:
        return np.concatenate([flat(tile.embeddings) for tile in self._tiles])

    def compare(self, embeddings: Embeddings, without: str | None, agreeing: int = 1) -> Comparison:
        """A patch counts as near only if `agreeing` of the bank's tiles have one like it."""
        rows = [
            [self._compare(Tile(embeddings[place]), without, agreeing) for place in row]
            for row in tiles_of(embeddings.shape[:2])
        ]
        return Comparison(*(np.vstack([np.hstack([tile[part] for tile in row]) for row in rows]) for part in range(4)))

    def _compare(self, tile: Tile, without: str | None, agreeing: int) -> Comparison:
        ranked = np.linalg.norm(self._means - tile.mean, axis=1).argsort(kind="stable").tolist()
        chosen = list(islice((place for place in ranked if self._tiles[place].group != without), NEAREST)) or ranked[:1]
        fine, nearest, layout, missing = zip(*(tile.match(self._tiles[place]) for place in chosen), strict=True)
        shape, order = tile.embeddings.shape[:2], np.argsort(fine, axis=0)
        return Comparison(
            np.log(blurred(np.sort(fine, axis=0)[:agreeing].mean(axis=0).reshape(shape), FINE_BLUR)),
            blurred(np.log(_resized(np.array(layout, np.float32).min(axis=0), shape)), FINE_BLUR),
            np.log(_resized(min(missing, key=lambda distances: top_mean(distances, 10)), shape)),
            np.take_along_axis(self._starts[chosen, None] + nearest, order, axis=0).T.reshape(*shape, -1),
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


def blurred(values: Floats, patches: float) -> Floats:
    return np.asarray(ndimage.gaussian_filter(values, patches))


def _resized(values: Floats, shape: Sequence[int]) -> Floats:
    return values[np.ix_(*(np.arange(new) * old // new for old, new in zip(values.shape, shape, strict=True)))]
