"""Finds what is most unusual in each of an episode's pictures, by the others and without a label."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from ccicl_core.images import padded
from ccicl_core.vision.methods.defect_match.design import EDGE, FINE_BLUR, FLOOR, PEAK, SIDE
from ccicl_core.vision.methods.defect_match.features import Features
from ccicl_core.vision.methods.defect_match.memory_bank import match, top_mean
from ccicl_core.vision.pictures import Embeddings, Floats, Picture

RelativeBox = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the side
ZOOM = 1  # Part of each zoomed file's name. Raise it when `close_up` changes.
# These were chosen on fryum, tire, transistor and leather.
MARGIN = 0.15  # A picture whose level is at most this far above the plainest one's shows nothing, and stays whole.
BACKGROUND = 0.25  # So much of a picture's general image_distance, as from another pose, is taken off its level.
LEAST_SIDE, MOST_SIDE, CONTEXT = 3, 16, 1.2  # A crop's side, in patches and as a multiple of the region's


def embed(image: Image.Image) -> Embeddings:
    return Features().of(Picture.of([padded(image, SIDE)]))


def unusual_squares(pictures: Sequence[Embeddings]) -> list[RelativeBox | None]:
    """None for the plainest picture, and for those that are about as plain."""
    maps = []
    for own, picture in enumerate(pictures):
        distances = np.mean([match(picture, other)[0] for place, other in enumerate(pictures) if place != own], axis=0)
        maps.append(ndimage.gaussian_filter(distances.reshape(picture.shape[:2]) + FLOOR, FINE_BLUR))
    levels = [
        np.log(top_mean(distances, PEAK)) - BACKGROUND * np.log(np.quantile(distances, 0.8)) for distances in maps
    ]
    return [
        None if level <= min(levels) + MARGIN else _square(distances)
        for distances, level in zip(maps, levels, strict=True)
    ]


def _square(distances: Floats) -> RelativeBox:
    excess, grid = distances - (1 - EDGE) * np.median(distances) - EDGE * distances.max(), len(distances)
    regions, _ = ndimage.label(excess >= 0, np.ones((3, 3)))
    worst = regions.flat[excess.argmax()]
    extent = max(span.stop - span.start for span in ndimage.find_objects(regions)[worst - 1])
    side = min(MOST_SIDE, max(LEAST_SIDE, math.ceil(CONTEXT * extent)))
    middle = ndimage.center_of_mass(np.where(regions == worst, excess + 1e-6, 0))
    top, left = (int(np.clip(round(place + 0.5 - side / 2), 0, grid - side)) for place in middle)
    return left / grid, top / grid, (left + side) / grid, (top + side) / grid


def close_ups(images: Sequence[Image.Image]) -> list[Image.Image]:
    squares = unusual_squares(list(map(embed, images)))
    return [close_up(image, square) if square else image for image, square in zip(images, squares, strict=True)]


def close_up(image: Image.Image, square: RelativeBox) -> Image.Image:
    """`square` is in shares of the picture once that is padded square with black."""
    side = max(image.size)
    pads = ((side - image.width) // 2, (side - image.height) // 2) * 2
    left, top, right, bottom = (round(share * side) - pad for share, pad in zip(square, pads, strict=True))
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
