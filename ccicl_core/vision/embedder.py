"""Turns image files' contents into features, once: they are kept in the user's cache."""

import hashlib
import io
import itertools
import os
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import Protocol, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from threadpoolctl import threadpool_limits

from ccicl_core import images
from ccicl_core.cache import cache_folder, keep, recall, short_hash
from ccicl_core.errors import DataError
from ccicl_core.parallel import for_each

T = TypeVar("T")
R = TypeVar("R")
Codes = NDArray[np.int8]
CACHE_BYTES = 4_000_000_000
PRUNE_EVERY = 1000  # new pictures, for a process that never ends


class Encoder(Protocol):
    version: str  # Part of each cached file's name, so it must change whenever the codes may.
    space: str  # The same without the arithmetic's precision. Codes of one space can be compared.
    shape: tuple[int, ...]  # of the codes, as numpy's `reshape` takes it

    def encode(self, frames: Sequence[Image.Image]) -> Codes: ...


class Embedder:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder, self._folder, self._made = encoder, cache_folder("patches"), itertools.count(1)

    def codes(self, frames: Sequence[bytes], name: str) -> Codes:
        """Of one image, or of a clip's frames. `name` is for errors. A cache that fails only costs time."""
        key = short_hash(self.encoder.version, *(hashlib.sha256(frame).hexdigest() for frame in frames))
        file = self._folder / f"{key}.npy"
        if kept := recall(file):
            with suppress(OSError):
                os.utime(file)
            return np.asarray(np.load(io.BytesIO(kept)))
        made = self.encoder.encode([images.decode(io.BytesIO(frame), name).image for frame in frames])
        np.save(content := io.BytesIO(), made)
        keep(file, content.getvalue())
        if next(self._made) % PRUNE_EVERY == 0:
            self._prune()
        return made

    def each(
        self, things: Sequence[T], work: Callable[[T], R], description: str
    ) -> Generator[tuple[T, R | DataError], None, None]:
        """As `for_each`, with one core for each thing."""
        try:
            with threadpool_limits(1):
                yield from for_each(things, work, description)
        finally:
            self._prune()

    def all(self, things: Sequence[T], work: Callable[[T], R], description: str) -> list[R]:
        """For work that reads no file, and so cannot fail on one."""
        with threadpool_limits(1):
            return [cast(R, result) for _, result in for_each(things, work, description)]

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
