"""Notices resized and recompressed copies of a picture, which must not count as further parts."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from PIL import Image

from ccicl_core.grouping import grouped

SIDE = 32  # of a thumbnail
# In greys, as a root mean square. Among sixteen real products, copies lay within 1.3 of their originals. So did a few
# different hides, but those were about as near to the others of their kind.
NEAR, STANDING_OUT = 1.3, 0.4
COMPARED, BLOCK, PATCH = 32, 256, 8


def thumbnail(image: Image.Image) -> bytes:
    small = image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, reducing_gap=6)
    return small.convert("L").tobytes()


def near_copies(thumbnails: Sequence[bytes], labels: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """Pairs of places. Some parts all look the same, so a copy must also be much nearer than others of its label."""
    pixels = np.frombuffer(b"".join(thumbnails), np.uint8).reshape(-1, SIDE * SIDE)
    reach, means = np.full(len(pixels), NEAR), pixels.mean(axis=1)
    for alike in grouped(range(len(pixels)), labels.__getitem__).values():
        sample = pixels[alike[:: 1 + len(alike) // COMPARED]]
        for start in range(0, len(alike) if len(alike) > 2 else 0, BLOCK):
            block = alike[start : start + BLOCK]
            usual = np.quantile(_distances(pixels[block], sample), 0.75, axis=1, method="higher")
            reach[block] = np.minimum(NEAR, STANDING_OUT * usual)
    order = means.argsort(kind="stable")  # Only pictures of about the same brightness can be near.
    ends = means[order].searchsorted(means[order] + NEAR, "right")
    # Patch means are never further apart than their pixels, so they rule most blocks out at a fraction of the cost.
    patches = pixels.reshape(-1, SIDE // PATCH, PATCH, SIDE // PATCH, PATCH).mean(axis=(2, 4))
    coarse = patches.reshape(-1, (SIDE // PATCH) ** 2)
    for start in range(0, len(order), BLOCK):
        ours = order[start : start + BLOCK]
        for other in range(start, ends[start + len(ours) - 1], BLOCK):
            theirs = order[other : other + BLOCK]
            within = np.minimum(reach[ours, None], reach[theirs])
            if not (_distances(coarse[ours], coarse[theirs]) < within).any():
                continue
            is_near = _distances(pixels[ours], pixels[theirs]) < within
            for row, column in np.argwhere(np.triu(is_near, 1 + start - other)):
                first, second = sorted((int(ours[row]), int(theirs[column])))
                yield first, second


def _distances(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    first, second = ours.astype(np.float64), theirs.astype(np.float64)
    squares = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1) - 2 * first @ second.T
    return np.asarray(np.sqrt(squares / first.shape[1]))
