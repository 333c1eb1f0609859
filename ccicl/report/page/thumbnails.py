"""The page's pictures, each once, and as large as its limit on size allows. A clip is a sheet of its frames."""

import base64
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from ccicl_core import images
from ccicl_core.errors import DataError
from ccicl_core.parallel import for_each
from data_prep.rows import locate_image

SIDES = (448, 320, 256, 208, 176, 144, 112, 80, 48)
SAMPLE = 60
_Frames = tuple[Sequence[str], Path | None]  # its frames, and the folder of their rows


@dataclass(frozen=True)
class Thumbnails:
    contents: dict[int, str]  # in base64
    side: int
    missing: int
    left_out: int  # for lack of room


class Gallery:
    def __init__(self) -> None:
        self._numbers: dict[tuple[str, ...], int] = {}
        self._pictures: list[_Frames] = []

    def add(self, frames: Sequence[str], folder: Path | None) -> int:
        """A build names its media after their content, so variants share them."""
        key = tuple(
            Path(frame).name if Path(frame).parent.name == "media" and _is_digest(frame) else f"{folder}/{frame}"
            for frame in frames
        )
        if key not in self._numbers:
            self._numbers[key] = len(self._pictures)
            self._pictures.append((frames, folder))
        return self._numbers[key]

    def encode(self, room: int) -> Thumbnails:
        sample = self._pictures[:: max(1, len(self._pictures) // SAMPLE)]

        def fits(side: int) -> bool:
            return 1.08 * sum(len(_encoded(picture, side)) for picture in sample) * len(self._pictures) <= room * len(
                sample
            )

        side = next(filter(fits, SIDES), SIDES[-1])
        contents, missing, left_out = {}, 0, 0
        for number, (_, content) in enumerate(
            for_each(self._pictures, lambda picture: _encoded(picture, side), "Thumbnails made")
        ):
            if not content or isinstance(content, DataError):
                missing += 1
            elif (room := room - len(content)) >= 0:
                contents[number] = content
            else:
                left_out += 1
        return Thumbnails(contents, side, missing, left_out)


def _is_digest(path: str) -> bool:
    return len(stem := Path(path).stem.partition("-")[0]) == 16 and all(letter in "0123456789abcdef" for letter in stem)


def _encoded(picture: _Frames, side: int) -> str:
    """Empty if a file is gone or damaged."""
    names, folder = picture
    try:
        frames = [images.decode_file(locate_image(name, (folder or Path()) / "test.jsonl")).image for name in names]
    except (DataError, OSError, ValueError):
        return ""
    columns = math.ceil(math.sqrt(len(frames)))
    for frame in frames:
        frame.thumbnail((min(side, 2 * side // columns),) * 2)
    width, height = frames[0].size
    sheet = Image.new("RGB", (columns * width, math.ceil(len(frames) / columns) * height))
    for number, frame in enumerate(frames):
        sheet.paste(frame, (number % columns * width, number // columns * height))
    content = io.BytesIO()
    sheet.save(content, "WEBP", quality=72, method=2)
    return base64.b64encode(content.getvalue()).decode()
