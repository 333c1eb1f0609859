"""Encodes an image of any size and shape in tiles, so that the time grows only as the pixels do."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from PIL import Image

from ccicl_core.vision.encoders import Encoder
from ccicl_core.vision.pictures import Floats

TILE_PATCHES = 1024
LEAST_ACROSS, MOST_PATCHES = 16, 80 * TILE_PATCHES
Grid = tuple[int, int]  # rows and columns of patches


def grid_for(size: tuple[int, int], side: int, patch: int) -> Grid:
    """It keeps the aspect, and has the area of a square of `side` pixels. A strip gets more, so as to stay readable."""
    width, height = size
    scale = max(side / math.sqrt(width * height), min(1, LEAST_ACROSS * patch / min(size))) / patch
    scale = min(scale, math.sqrt(MOST_PATCHES / (width * height)))
    return max(2, round(height * scale)), max(2, round(width * scale))


def tiles_of(grid: Grid) -> list[list[tuple[slice, slice]]]:
    """By row and column."""
    count = max(1, round(grid[0] * grid[1] / TILE_PATCHES))
    down = int(np.clip(round(math.sqrt(count * grid[0] / grid[1])), 1, count))
    rows, columns = (
        [slice(*ends) for ends in pairwise(np.linspace(0, length, parts + 1).round().astype(int).tolist())]
        for length, parts in zip(grid, (down, round(count / down)), strict=True)
    )
    return [[(row, column) for column in columns] for row in rows]


def embed_in_tiles(encoder: Encoder, image: Image.Image, grid: Grid, shorten: Callable[[Floats], Floats]) -> Floats:
    """`shorten` turns what the encoder gives for a tile into its rows, columns and features."""
    scaled = image.resize((grid[1] * encoder.patch, grid[0] * encoder.patch), Image.Resampling.LANCZOS)

    def embed(rows: slice, columns: slice) -> Floats:
        box = encoder.patch * np.array([columns.start, rows.start, columns.stop, rows.stop])
        return shorten(encoder.embed(scaled.crop(tuple(box))))

    return np.vstack([np.hstack([embed(*tile) for tile in row]) for row in tiles_of(grid)])
