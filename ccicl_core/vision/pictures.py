"""A picture as every method gets it, and a picture with a label."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Floats = NDArray[np.float32]
Embeddings = NDArray[np.int8]  # A byte holds a feature well enough, and thousands of examples must fit in memory.
Box = tuple[int, int, int, int]  # left, top, right and bottom, in pixels
Side = Literal["ok", "reject"]
SIDES: tuple[Side, Side] = ("ok", "reject")


@dataclass(frozen=True, eq=False)
class Picture:
    """An image, or a clip's frames: upright, cropped and at full size."""

    path: Path
    digest: str  # of the pixels, so copies in other formats share it
    crop: Box  # where the frames lie in the whole image
    frames: Callable[[], Sequence[Image.Image]]  # An example's are decoded anew each time, to save memory.
    warning: str = ""  # what was lost in decoding
    whole: tuple[int, int] | None = None  # the image's size before cropping. A small copy has lost it.
    embeddings: dict[str, Embeddings] = field(default_factory=dict)  # those made so far, by name

    @classmethod
    def of(cls, frames: Sequence[Image.Image], path: Path = Path(), warning: str = "") -> Self:
        digest = hashlib.sha256(str(frames[0].size).encode())
        for frame in frames:
            digest.update(frame.tobytes())
        return cls(path, digest.hexdigest()[:16], (0, 0, *frames[0].size), lambda: frames, warning, frames[0].size)

    @property
    def size(self) -> tuple[int, int]:
        left, top, right, bottom = self.crop
        return right - left, bottom - top


@dataclass(frozen=True, eq=False)
class Example:
    picture: Picture
    side: Side
    group: str  # Pictures of the same part share one, and are not compared with each other.
    kind: str = ""
    mask: Callable[[], Image.Image] | None = None  # of the picture's size. It is not black where the defect is.

    @property
    def is_reject(self) -> bool:
        return self.side == "reject"
