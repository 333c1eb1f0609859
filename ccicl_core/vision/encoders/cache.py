"""Encodes each picture once. Its embeddings stay with it, and in the user's cache."""

import io
import itertools
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from ccicl_core.cache import cache_folder, keep, recall, short_hash
from ccicl_core.vision.pictures import Embeddings, Picture

CACHE_BYTES = 4_000_000_000
PRUNE_EVERY = 200  # new pictures
_encoded = itertools.count()
_parsing = threading.Lock()  # numpy reads a header with `ast`, which in Python 3.11 can fail in two threads at once.


def cached(picture: Picture, name: str, encode: Callable[[], Embeddings]) -> Embeddings:
    """`name` must differ whenever the embeddings may. A cache that fails only costs time."""
    if name not in picture.embeddings:
        file = cache_folder("patches") / f"{short_hash(name, picture.digest)}.npy"
        if content := recall(file):
            with suppress(OSError):
                os.utime(file)
        else:
            keep(file, content := as_bytes(encode()))
            if next(_encoded) % PRUNE_EVERY == 0:
                _prune(file.parent)
        picture.embeddings[name] = from_bytes(content)
    return picture.embeddings[name]


def as_bytes(embeddings: Embeddings) -> bytes:
    np.save(content := io.BytesIO(), embeddings)
    return content.getvalue()


def from_bytes(content: bytes) -> Embeddings:
    with _parsing:
        return np.asarray(np.load(io.BytesIO(content)), np.int8)


def _prune(folder: Path) -> None:
    """Those that were used longest ago go first."""
    with suppress(OSError):
        room = CACHE_BYTES
        for file in sorted(folder.glob("*.npy"), key=lambda file: -file.stat().st_mtime):
            if (room := room - file.stat().st_size) < 0:
                file.unlink()
