"""Opens a criterion of format 1: a zip of JSON and of small, padded copies of the examples."""

import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from ccicl.inspection.served_model import rendered, rendered_digest
from ccicl.inspection.settings import Settings
from ccicl.inspection.storage.history import Calibration, Entry, History, Version
from ccicl.inspection.storage.spool import Spool
from ccicl_core import images
from ccicl_core.errors import DataError
from ccicl_core.vision.pictures import Picture

MAX_BYTES, MOST_PACKING = 8_000_000_000, 100  # unpacked; and against the file's size
ZOOMED_SIDE = 1024  # of the copies, if parts of them were to be enlarged


def is_one(file: Path) -> bool:
    with file.open("rb") as content:
        return content.read(2) == b"PK"


def migrated(file: Path) -> History:
    def entry(digest: str, old: dict[str, Any]) -> Entry:
        frames = [spool.keep(archive.read(f"pictures/{digest}-{place}.jpg")) for place in range(old["frames"])]
        return Entry(**old, crop=old["region"], files=tuple(frames), is_small_copy=True)

    def version(old: dict[str, Any]) -> Version:
        examples = {digest: change and entry(digest, change) for digest, change in old["examples"].items()}
        # No method here is as it was then, but a model is.
        calibration = Calibration(**old, fingerprint=old["settings"]["model"] or "format 1")
        return Version(**old | {"examples": examples}, calibration=calibration)

    spool = Spool()
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > min(MAX_BYTES, MOST_PACKING * file.stat().st_size):
            raise ValueError(f"it unpacks to over {MAX_BYTES:,} bytes, or over {MOST_PACKING} times its size")
        first, *others = map(version, json.loads(archive.read("criterion.json"))["versions"])
    return History((first, *others), spool.files)


def enlarged(copies: Sequence[bytes], entry: Entry) -> list[Image.Image]:
    """The frames without their padding, at the size that the original had."""
    width, height = entry.crop[2] - entry.crop[0], entry.crop[3] - entry.crop[1]
    if not (min(width, height) > 0 and width * height <= images.MAX_PHOTO_PIXELS):
        raise DataError(f"{entry.path}: no picture can be {width} x {height} px")
    squares = [images.decode(io.BytesIO(copy), entry.path).image for copy in copies]
    across, down = (max(1, round(length * squares[0].width / max(width, height))) for length in (width, height))
    left, top = (squares[0].width - across) // 2, (squares[0].width - down) // 2
    box = left, top, left + across, top + down
    return [square.crop(box).resize((width, height), Image.Resampling.LANCZOS) for square in squares]


def digest_of_copy(picture: Picture, settings: Settings) -> str:
    """Under which format 1 knew this picture."""
    return rendered_digest(rendered(picture, max(settings.image_size, ZOOMED_SIDE * settings.zoom)))
