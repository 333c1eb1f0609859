"""Turns image files' contents into patches, once: they are kept in the user's cache."""

import hashlib
import io
import os
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from ccicl_core import images
from ccicl_core.cache import cache_folder, short_hash
from ccicl_core.errors import DataError
from ccicl_core.files import write_whole
from ccicl_core.parallel import for_each
from ccicl_core.vision.dinov2 import Dinov2
from ccicl_core.vision.patches import FEATURES, Patches
from ccicl_core.vision.weights import find_weights

T = TypeVar("T")
R = TypeVar("R")
CACHE_BYTES = 4_000_000_000  # about 13,000 images


class Embedder:
    def __init__(self) -> None:
        self.model = Dinov2(find_weights())
        self._folder = cache_folder("patches")

    def patches(self, frames: Sequence[bytes], name: str) -> Patches:
        """Of one image, or of a clip's frames. `name` is for errors. A cache that fails only costs time."""
        key = short_hash(FEATURES, self.model.digest, *(hashlib.sha256(frame).hexdigest() for frame in frames))
        file = self._folder / f"{key}.npy"
        with suppress(OSError, ValueError, EOFError):
            os.utime(file)
            return Patches(np.load(file))
        made = Patches.of(self.model, [images.decode(io.BytesIO(frame), name).image for frame in frames])
        np.save(content := io.BytesIO(), made.codes)
        with suppress(OSError):
            write_whole(file, content.getvalue())
        return made

    def each(
        self, things: Sequence[T], work: Callable[[T], R], description: str
    ) -> Generator[tuple[T, R | DataError], None, None]:
        """As `for_each`. A core for each picture is quicker than all cores on one."""
        try:
            with threadpool_limits(1):
                yield from for_each(things, work, description)
        finally:
            self._prune()

    def _prune(self) -> None:
        """Those that were used longest ago go first."""
        with suppress(OSError):
            states = sorted(
                ((file.stat(), file) for file in self._folder.glob("*.npy")), key=lambda one: -one[0].st_mtime
            )
            room = CACHE_BYTES
            for state, file in states:
                if (room := room - state.st_size) < 0:
                    file.unlink()
