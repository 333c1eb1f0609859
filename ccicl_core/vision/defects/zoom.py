"""Finds what is most unusual in each of an episode's pictures, by the others and without a label."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from ccicl_core.vision.defects.encoder import GRID
from ccicl_core.vision.defects.suspects import EDGE, Box, gaps, smoothed
from ccicl_core.vision.dinov2 import Floats
from ccicl_core.vision.embedder import Codes

ZOOM = 1  # Part of each zoomed file's name. Raise it when `close_up` changes.
# All seven products of docs/results.md guided these.
PEERS = 2  # For the level, a patch is measured against its nearest pictures, as the others may be defective there.
BLUR, PEAK = 1.0, 10  # A picture's level is that of its worst few patches, once its map is blurred this much.
BACKGROUND = 0.6  # So much of a picture's general strangeness, as from another pose, is taken off its level.
MARGIN = 0.25  # of the way from the level of the examples that count as clean to that of the next
LEAST_SIDE, MOST_SIDE, CONTEXT = 3, 16, 1.2  # A crop's side, in patches and as a multiple of the region's


def unusual_squares(pictures: Sequence[Codes], one_in: int = 3) -> list[Box | None]:
    """The query comes last. None is for the examples that count as clean, and any picture that is about as plain.

    The plainest third of the examples count so, as in built rows. With `one_in` 2, up to half may.
    """
    maps = [
        np.sort([gaps(one, other) for place, other in enumerate(pictures) if place != own], axis=0)
        for own, one in enumerate(pictures)
    ]
    levels = [_level(one[:PEERS].mean(axis=0)) for one in maps]
    examples = sorted(levels[:-1])
    steps = np.diff(examples, append=examples[-1])
    least, most = (max(1, len(examples) // share) for share in (3, one_in))
    last_clean = max(range(least - 1, most), key=steps.__getitem__)
    limit = examples[last_clean] + MARGIN * steps[last_clean]
    return [
        None if level <= limit else _square(smoothed(one.mean(axis=0))) for one, level in zip(maps, levels, strict=True)
    ]


def _level(distances: Floats) -> float:
    blurred = np.sort(ndimage.gaussian_filter(distances.reshape(GRID, GRID), BLUR), axis=None)
    return float(np.log(blurred[-PEAK:].mean()) - BACKGROUND * np.log(np.median(blurred)))


def _square(distances: Floats) -> Box:
    excess = (distances - (1 - EDGE) * np.median(distances) - EDGE * distances.max()).reshape(GRID, GRID)
    regions, _ = ndimage.label(excess >= 0, np.ones((3, 3)))
    worst = regions.flat[excess.argmax()]
    extent = max(span.stop - span.start for span in ndimage.find_objects(regions)[worst - 1])
    side = min(MOST_SIDE, max(LEAST_SIDE, math.ceil(CONTEXT * extent)))
    middle = ndimage.center_of_mass(np.where(regions == worst, excess + 1e-6, 0))
    top, left = (int(np.clip(round(place + 0.5 - side / 2), 0, GRID - side)) for place in middle)
    return left / GRID, top / GRID, (left + side) / GRID, (top + side) / GRID


def close_up(image: Image.Image, square: Box) -> Image.Image:
    """`square` is in shares of the picture once that is padded square with black."""
    side = max(image.size)
    pads = ((side - image.width) // 2, (side - image.height) // 2) * 2
    left, top, right, bottom = (round(share * side) - pad for share, pad in zip(square, pads, strict=True))
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
