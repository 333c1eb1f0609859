"""What is learnt by decoding an image or probing a clip. It is kept in the cache until the file changes."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from ccicl_core import images
from ccicl_core.cache import cache_folder, file_hash, file_state, short_hash
from ccicl_core.errors import DataError
from ccicl_core.parallel import for_each
from data_prep.media import video
from data_prep.media.rendering import Rendering
from data_prep.sources.items import Item

STORE = "facts-1.sqlite"  # Rename it when `Facts`, or how they are learnt, changes.
SAVE_EVERY = 500


class Facts(NamedTuple):
    digest: str  # names its media
    content: str  # is shared by its copies
    tie: str  # is shared by what must stay in its group: an image's copies, or the clips of one video
    width: int
    height: int
    colours: int = 3  # 1, 2, or 3 for more
    caveat: str | None = None
    start: float = 0
    end: float = 0


def learn_all(items: Sequence[Item], rendering: Rendering) -> list[Facts | DataError]:
    keys = [_key(item) for item in items]
    known: dict[int, Facts | DataError] = dict(_recall(keys))
    unknown = [number for number in range(len(items)) if number not in known]
    fresh: list[tuple[str, Facts]] = []
    try:
        for number, outcome in for_each(unknown, lambda number: _learn(items[number], rendering), "Reading"):
            known[number] = outcome
            if isinstance(outcome, Facts):
                fresh.append((keys[number], outcome))
            if len(fresh) == SAVE_EVERY:
                _remember(fresh)
                fresh.clear()
    finally:
        _remember(fresh)
    return [known[number] for number in range(len(items))]


def _learn(item: Item, rendering: Rendering) -> Facts:
    return _of_clip(item) if video.is_video(item.path) else _of_image(item, rendering)


def _of_image(item: Item, rendering: Rendering) -> Facts:
    """It is decoded whole, since a file that is cut off has a good header."""
    decoded = images.decode_file(item.path)
    image = decoded.image
    digest = file_hash(item.path)
    pixels = hashlib.sha256(image.tobytes())
    pixels.update(str(image.size).encode())
    content = pixels.hexdigest()[:32]
    if decoded.deep:  # A data folder may hold media of it from when such images were scaled to their own peak.
        digest = short_hash("fixed scale", digest)
    rendering.render_ahead(digest, image)
    colours = len(image.getcolors(2) or range(3))
    return Facts(digest, content, content if colours > 1 else digest, *image.size, colours, decoded.caveat)


def _of_clip(item: Item) -> Facts:
    """Only its first and last frames are decoded, which is enough to find a file that is cut off."""
    probe = video.probe(item.path)
    start, end = item.start or 0, min(item.end or probe.seconds, probe.seconds)
    if start >= end:
        raise DataError(f"{item.path}: the clip starts at {start:g} s, but the video lasts only {probe.seconds:g} s")
    overruns = (item.end or 0) > end + video.SLACK_SECONDS
    caveat = "has a clip that ends after the video does, and is cut short there" if overruns else None
    times = video.frame_times((start, end))
    first, _ = video.read_frames(item.path, [times[0], times[-1]])
    digest = short_hash(probe.digest, f"{start:.3f}", f"{end:.3f}")
    return Facts(digest, digest, probe.footage, *first.size, caveat=caveat, start=start, end=end)


def _key(item: Item) -> str:
    try:
        return short_hash(file_state(item.path), item.start, item.end)
    except OSError:
        return ""  # Reading it will tell why.


def _connect() -> closing[sqlite3.Connection]:
    store = sqlite3.connect(cache_folder() / STORE)
    store.execute("PRAGMA synchronous = OFF")
    store.execute("CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, facts TEXT)")
    return closing(store)


# A store that is busy, damaged or on a full disk only costs time.
def _recall(keys: Sequence[str]) -> Iterator[tuple[int, Facts]]:
    with suppress(sqlite3.Error), _connect() as store:
        for number, key in enumerate(keys):
            if key and (found := store.execute("SELECT facts FROM facts WHERE key = ?", (key,)).fetchone()):
                yield number, Facts(*json.loads(found[0]))


def _remember(learnt: Sequence[tuple[str, Facts]]) -> None:
    with suppress(sqlite3.Error), _connect() as store, store:
        store.executemany("REPLACE INTO facts VALUES (?, ?)", [(key, json.dumps(facts)) for key, facts in learnt])
