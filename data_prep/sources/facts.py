"""What is learnt by decoding an image or probing a clip. It is kept in the cache until the file changes."""

import base64
import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from ccicl_core import images, video
from ccicl_core.cache import cache_folder, file_hash, short_hash, state_of
from ccicl_core.errors import DataError
from ccicl_core.near_copies import thumbnail
from ccicl_core.parallel import for_each
from data_prep.media.rendering import Rendering, refuse_changed
from data_prep.sources.items import Item

STORE = "facts-4.sqlite"  # Rename it when `Facts`, or how they are learnt, changes.
SAVE_EVERY, BAND = 500, 2048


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
    levels: images.Levels | None = None
    state: str = ""
    thumbnail: str = ""  # in base64, of an image that is not blank


def learn_all(items: Sequence[Item], rendering: Rendering) -> list[Facts | DataError]:
    keys = [_key(item, rendering) for item in items]
    known: dict[int, Facts | DataError] = dict(_recall(keys))
    unknown = [number for number in range(len(items)) if number not in known]
    fresh: list[tuple[str, Facts]] = []
    try:
        for number, outcome in for_each(unknown, lambda number: _learn(items[number], rendering), "Files read"):
            known[number] = outcome
            if isinstance(outcome, Facts):
                fresh.append((_key(items[number], rendering, outcome.state), outcome))
            if len(fresh) == SAVE_EVERY:
                _remember(fresh)
                fresh.clear()
    finally:
        _remember(fresh)
    return [known[number] for number in range(len(items))]


def _learn(item: Item, rendering: Rendering) -> Facts:
    state = state_of(item.path)
    facts = _of_clip(item, rendering) if video.is_video(item.path) else _of_image(item, rendering)
    refuse_changed(item.path, state)
    return facts._replace(state=state)


def _of_image(item: Item, rendering: Rendering) -> Facts:
    """It is decoded whole, since a file that is cut off has a good header."""
    decoded = images.decode_file(item.path)
    image = decoded.image
    digest = file_hash(item.path)
    pixels = hashlib.sha256()
    for top in range(0, image.height, BAND):  # A copy of a phone's whole photo would take 600 MB.
        pixels.update(image.crop((0, top, image.width, min(top + BAND, image.height))).tobytes())
    pixels.update(str(image.size).encode())
    content = pixels.hexdigest()[:32]
    if not decoded.levels:  # Otherwise its scale is not known until its whole set is read.
        rendering.render_ahead(digest, image)
    colours = len(image.getcolors(2) or range(3))
    tie, small = (content, base64.b64encode(thumbnail(image)).decode()) if colours > 1 else (digest, "")
    return Facts(digest, content, tie, *image.size, colours, decoded.caveat, levels=decoded.levels, thumbnail=small)


def _of_clip(item: Item, rendering: Rendering) -> Facts:
    """All the frames that will be shown are decoded, as a video may be damaged anywhere."""
    probe = video.probe(item.path)
    start, end = item.start or 0, min(item.end or probe.seconds, probe.seconds)
    if start >= end:
        raise DataError(f"{item.path}: the clip starts at {start:g} s, but the video lasts only {probe.seconds:g} s")
    overruns = (item.end or 0) > end + video.SLACK_SECONDS
    caveats = ["has a clip that ends after the video does, and is cut short there"] if overruns else []
    times = video.frame_times((start, end), rendering.frames)
    *_, size = (frame.size for frame in video.read_frames(item.path, times, caveats.append))
    caveat = next(iter(caveats), None)
    digest = short_hash(probe.digest, f"{start:.3f}", f"{end:.3f}")
    return Facts(digest, digest, probe.footage, *size, caveat=caveat, start=start, end=end)


def _key(item: Item, rendering: Rendering, state: str | None = None) -> str:
    return short_hash(
        state or state_of(item.path), item.start, item.end, video.is_video(item.path) and rendering.frames
    )


@contextmanager
def _store() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(cache_folder() / STORE)) as store, store:
        store.text_factory = bytes
        store.execute("PRAGMA synchronous = OFF")
        store.execute("CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, facts TEXT, checksum TEXT)")
        yield store


# A store that is busy, damaged or on a full disk only costs time.
def _recall(keys: Sequence[str]) -> Iterator[tuple[int, Facts]]:
    try:
        with _store() as store:
            for number, key in enumerate(keys):
                for stored, checksum in store.execute("SELECT facts, checksum FROM facts WHERE key = ?", (key,)):
                    if checksum == short_hash(key, stored).encode():
                        facts = Facts(*json.loads(stored))
                        yield number, facts._replace(levels=facts.levels and (facts.levels[0], facts.levels[1]))
    except sqlite3.Error as error:
        if not isinstance(error, sqlite3.OperationalError):
            (cache_folder() / STORE).unlink(missing_ok=True)


def _remember(learnt: Sequence[tuple[str, Facts]]) -> None:
    texts = [(key, json.dumps(facts)) for key, facts in learnt]
    with suppress(sqlite3.Error), _store() as store:
        store.executemany(
            "REPLACE INTO facts VALUES (?, ?, ?)", [(key, text, short_hash(key, text.encode())) for key, text in texts]
        )
