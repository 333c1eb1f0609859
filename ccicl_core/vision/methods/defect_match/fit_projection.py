"""Fits the projection of the patches. It keeps what tells surfaces apart, and drops what changes with a quarter turn.

It needs no labels and no photographs: drawn shapes do as well as real parts.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy.linalg import eigh

from ccicl_core.parallel import map_all
from ccicl_core.vision.encoders.dinov2 import dinov2
from ccicl_core.vision.methods.defect_match.design import LAYERS, SIDE
from ccicl_core.vision.methods.defect_match.features import side_by_side
from ccicl_core.vision.pictures import Embeddings, Floats

PICTURES, DIMENSIONS = 48, 192
SHRINKAGE = 0.4  # Without it, directions in which the drawn pictures hardly vary would be blown up.
EVENING = 0.15  # The widest directions tell parts of the product apart, not defects, so they are scaled down.
RANGE = 4  # standard deviations of the widest direction fit into a byte


class Projection(NamedTuple):
    matrix: Embeddings
    centre: Floats
    scale: float  # makes the result fit a byte


def fit_projection(pictures: int = PICTURES) -> Projection:
    encoder = dinov2(LAYERS, "f32")

    def both_ways(number: int) -> Floats:
        image, turns = _scene(np.random.default_rng(number)), number % 3 + 1
        upright, turned = (side_by_side(encoder.embed(image.rotate(angle))) for angle in (0, 90 * turns))
        return np.stack([upright, np.rot90(turned, -turns)]).reshape(2, -1, upright.shape[-1])

    pairs = map_all(range(pictures), both_ways, "Scenes encoded")
    upright, turned = np.concatenate(np.array(pairs), axis=1)
    noise = np.cov((upright - turned).T)
    noise += SHRINKAGE * noise.diagonal().mean() * np.eye(len(noise))
    variances, axes = eigh(np.cov(upright.T), noise)
    matrix = (axes * variances**-EVENING)[:, -DIMENSIONS:]
    matrix = np.round(matrix * 127 / np.abs(matrix).max()).astype(np.int8)
    projected = upright @ matrix
    return Projection(matrix, projected.mean(axis=0).astype(np.float32), 127 / (RANGE * projected.std(axis=0).max()))


def _scene(rng: np.random.Generator) -> Image.Image:
    """Discs and bars with shadows, the largest near the middle."""
    image = _surface(rng)
    for number in range(rng.integers(2, 14)):
        centre = rng.normal(SIDE / 2, 70 if number else 20, 2)
        reach = rng.uniform(0.3, 1, 2) * [1, rng.choice([1, 0.3])] * 200 / (1 + number / 2)
        mask, box = Image.new("L", image.size), (*(centre - reach), *(centre + reach))
        if rng.random() < 0.5:
            ImageDraw.Draw(mask).ellipse(box, 255)
        else:
            ImageDraw.Draw(mask).rounded_rectangle(box, int(rng.uniform(0, reach.min())), 255)
        mask = mask.rotate(float(rng.choice([0, rng.uniform(0, 180)])), Image.Resampling.BICUBIC)
        shadow = mask.filter(ImageFilter.GaussianBlur(5)).point(lambda value: value // 2)
        image.paste(0, (int(rng.integers(-6, 7)), int(rng.integers(-6, 7))), shadow)
        image.paste(_surface(rng), mask=mask)
    return image


def _surface(rng: np.random.Generator) -> Image.Image:
    """A colour with grain, shading and sometimes stripes."""
    angle, (down, across) = rng.uniform(0, np.pi), np.mgrid[:SIDE, :SIDE]
    along = across * np.cos(angle) + down * np.sin(angle)
    noise = Image.fromarray(rng.normal(size=rng.integers(8, 300, 2)).astype(np.float32))
    grain = np.asarray(noise.resize((SIDE, SIDE), Image.Resampling.BICUBIC)) * rng.choice([2, 8, 25])
    stripes = np.sin(along / rng.uniform(1.5, 8)) * rng.choice([0, 0, 40])
    shading = np.sin(along / rng.uniform(15, 150)) * rng.uniform(0, 50)
    colour = rng.uniform(0, 255) + rng.normal(0, rng.choice([0, 15, 60]), 3)
    return Image.fromarray((colour + (grain + stripes + shading)[..., None]).clip(0, 255).astype(np.uint8))
