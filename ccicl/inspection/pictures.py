"""Finds the user's files, and reads each as a build would."""

import hashlib
import io
import mimetypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from ccicl_core import images
from ccicl_core.errors import DataError
from ccicl_core.terminal import say
from ccicl_core.vision.dinov2 import Floats
from ccicl_core.vision.embedder import Codes, Embedder
from data_prep.files.listing import MEDIA_SUFFIXES, walk, without_masks
from data_prep.manifest import MEDIA
from data_prep.media import video
from data_prep.media.rendering import Rendering
from data_prep.problems import InputReport, abridged
from eval_client.log.answer_log import LOG_NAME

THUMBNAIL = 192
CONTEXT, LEAST_SHOWN = 1.3, 0.2  # A close-up shows so many times its box, and at least this share of the side.
Box = tuple[int, int, int, int]  # left, top, right and bottom, in pixels


@dataclass(frozen=True)
class Picture:
    """An image or a clip, as a model gets it."""

    path: Path
    digest: str  # is shared by its copies, in whatever format
    thumbnail: bytes
    region: Box  # the part of the upright image that is shown, in the middle of a black square

    def in_pixels(self, shares: Sequence[float]) -> Box:
        """A box in the square, as pixels of the upright image. None of it is outside the region, nor is it empty."""
        start, end = np.array(self.region).reshape(2, 2)
        corners = (start + end) / 2 + (np.reshape(shares, (2, 2)) - 0.5) * max(end - start)
        left, top = np.clip(corners[0].round(), start, end - 1).astype(int).tolist()
        right, bottom = np.clip(corners[1].round(), (left + 1, top + 1), end).astype(int).tolist()
        return left, top, right, bottom

    def unpadded(self, grid: Floats) -> Floats:
        """A grid over the square, without the rows or columns that are mostly padding."""
        left, top, right, bottom = self.region
        size = np.array([bottom - top, right - left])
        rows, columns = np.minimum(np.round(len(grid) * (1 - size / size.max()) / 2), len(grid) // 2 - 1).astype(int)
        return grid[rows : len(grid) - rows, columns : len(grid) - columns]


class Encoded(NamedTuple):
    picture: Picture
    frames: Sequence[bytes]  # square JPEGs; an image has one
    codes: Codes


def find_files(paths: Sequence[Path], limit: int, what: str) -> list[Path]:
    """A folder stands for the images and videos at any depth below it, without masks."""
    report = InputReport()

    def below(folder: Path) -> Iterator[Path]:
        for path in walk(folder, report.warn):
            if is_picture(path):
                yield path
            elif not _may_be_ours(path):
                report.warn(f"{path}: is left out, as its name is not an image's or a video's")

    found = list(islice((one for path in paths for one in (below(path) if path.is_dir() else [path])), limit + 1))
    if len(found) > limit:
        raise DataError(f"{found[-1]}: is past the limit of {limit:,} {what}")
    kept = without_masks(list(dict.fromkeys(found)), list(filter(Path.is_dir, paths)), report.warn)
    for line in abridged(report.warnings, 3):
        say(f"Warning: {line}")
    return kept


def _may_be_ours(path: Path) -> bool:
    """Verdicts, a sheet, a criterion, or what an endpoint was sent."""
    is_sent = path.parent.name == MEDIA and (path.parent.parent / LOG_NAME).exists()
    return is_sent or path.suffix in (".csv", ".jsonl", ".html", ".criterion")


def is_picture(path: Path) -> bool:
    """Formats that cannot be read count too, so that each such file is named rather than passed over."""
    kind = mimetypes.guess_type(path.name)[0] or ""
    is_named_so = path.suffix.lower() in MEDIA_SUFFIXES or kind.startswith(("image/", "video/"))
    return is_named_so and not _may_be_ours(path)


@dataclass(frozen=True)
class Reader:
    rendering: Rendering
    embedder: Embedder
    of_clips: bool

    def read(self, path: Path, image: Image.Image | None = None) -> Encoded:
        """With an upright RGB image, the path is only its name."""
        if image and self.of_clips:
            raise DataError(f"{path}: is no video, unlike the examples")
        decoded = [image] if image else self._decoded(path)
        frames, regions = zip(*(self._rendered(one, path) for one in decoded), strict=True)
        digest = hashlib.sha256("".join(hashlib.sha256(frame).hexdigest() for frame in frames).encode()).hexdigest()
        picture = Picture(path, digest[:16], thumbnail(frames), regions[0])
        return Encoded(picture, frames, self.embedder.codes(frames, str(path)))

    def upright(self, image: bytes | Image.Image, name: str) -> Image.Image:
        if isinstance(image, Image.Image):
            return images.normalised(image, name, self.rendering.levels).image
        return images.decode(io.BytesIO(image), name, self.rendering.levels).image

    def _decoded(self, path: Path) -> Iterator[Image.Image]:
        if not path.is_file():
            raise DataError(f"{path}: {'not a file' if path.exists() else 'there is no such file'}")
        if video.is_video(path) != self.of_clips:
            raise DataError(f"{path}: is {'no' if self.of_clips else 'a'} video, unlike most of the examples")
        if self.of_clips:
            return video.read_frames(path, video.frame_times((0, video.probe(path).seconds)))
        return iter([images.decode_file(path, self.rendering.levels).image])

    def _rendered(self, image: Image.Image, path: Path) -> tuple[bytes, Box]:
        if (crop := self.rendering.crop) and not crop.fits(*image.size):
            raise DataError(f"{path}: --crop {crop} reaches outside its {image.width} x {image.height} px")
        return self.rendering.square(image), crop.box(*image.size) if crop else (0, 0, *image.size)


def thumbnail(frames: Sequence[bytes], around: Sequence[float] = (0, 0, 1, 1)) -> bytes:
    """Of the middle frame, or of a square around a box in it, whose edges are shares of its side."""
    start, end = np.reshape(around, (2, 2))
    reach = np.clip(CONTEXT * max(end - start), LEAST_SHOWN, 1) / 2
    middle = np.clip((start + end) / 2, reach, 1 - reach)
    with Image.open(io.BytesIO(frames[len(frames) // 2])) as image:
        square = image.crop(tuple(np.concatenate([middle - reach, middle + reach]) * image.width))
    square.resize((THUMBNAIL, THUMBNAIL)).save(content := io.BytesIO(), "JPEG", quality=80)
    return content.getvalue()
