"""Lists, filters and decodes the user's pictures, for everything that judges them."""

import io
import mimetypes
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ccicl_core import images, video
from ccicl_core.errors import DataError
from ccicl_core.terminal import say
from ccicl_core.vision.pictures import SIDES, Picture, Side
from data_prep.files.listing import MEDIA_SUFFIXES, walk, without_masks
from data_prep.manifest import MEDIA
from data_prep.media.crop import Crop
from data_prep.problems import InputReport, abridged
from eval_client.api import AnyPath, Paths, as_paths
from eval_client.log.answer_log import LOG_NAME

MAX_EXAMPLES, MAX_FILES = 2000, 50_000  # of each side; to judge
LEAST_CONTRAST = 24  # greys of 255
IN_MEMORY = "<memory>"
AnyImage = AnyPath | bytes | Image.Image | NDArray[Any]
LabelledFiles = Mapping[Side, Mapping[Path, str]]  # with each one's kind


@dataclass(frozen=True)
class Intake:
    of_clips: bool = False
    crop: Crop | None = None
    levels: images.Levels | None = None
    ignored: Image.Image | None = None  # white where a picture is painted over, so that no method sees it

    def read(self, source: AnyImage, name: AnyPath = IN_MEMORY) -> Picture:
        """`name` is for a source that is no file."""
        if isinstance(source, str | PathLike):
            return self._picture(self._decode_file(path := Path(source)), path)
        if self.of_clips:
            raise DataError(f"{name}: is no video, unlike the examples")
        if isinstance(source, np.ndarray):
            source = _as_image(source, name)
        if isinstance(source, Image.Image):
            return self._picture([images.normalised(source, str(name), self.levels)], Path(name))
        return self._picture([images.decode(io.BytesIO(source), str(name), self.levels)], Path(name))

    def read_original(self, content: bytes, name: str) -> Picture:
        """From the bytes of a file, which may also be a video."""
        if not self.of_clips:
            return self.read(content, name)
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "clip.mp4")).write_bytes(content)
            return self._picture(self._decode_file(file), Path(name))

    def _decode_file(self, path: Path) -> list[images.Decoded]:
        if not path.is_file():
            raise DataError(f"{path}: {'not a file' if path.exists() else 'there is no such file'}")
        if video.is_video(path) != self.of_clips:
            raise DataError(f"{path}: is {'no' if self.of_clips else 'a'} video, unlike most of the examples")
        if not self.of_clips:
            return [images.decode_file(path, self.levels)]
        warnings: list[str] = []
        frames = list(video.read_frames(path, video.frame_times((0, video.probe(path).seconds)), warnings.append))
        return [images.Decoded(frame, caveat=next(iter(warnings), None)) for frame in frames]

    def _other_scale(self, decoded: images.Decoded) -> str:
        if not (self.levels and decoded.levels):
            return "has more than 8 bits, unlike the examples" if decoded.levels else ""
        darkest, brightest = np.quantile(np.asarray(decoded.image.getchannel(0)), (0.01, 0.99))
        is_flat = brightest - darkest < LEAST_CONTRAST and decoded.levels != self.levels
        own, theirs = ("{:,g} to {:,g}".format(*levels) for levels in (decoded.levels, self.levels))
        return f"has values on a scale from {own}, and the examples from {theirs}" if is_flat else ""

    def _picture(self, decoded: Sequence[images.Decoded], path: Path) -> Picture:
        frames, (width, height), warning = [each.image for each in decoded], decoded[0].image.size, decoded[0].caveat
        if decoded[0].is_partial:
            raise DataError(f"{path}: is not judged, as it {warning}")
        if self.ignored:
            cover = self.ignored.resize((width, height))
            frames = [Image.composite(Image.new("RGB", cover.size, "grey"), frame, cover) for frame in frames]
        if self.crop and not self.crop.fits(width, height):
            raise DataError(f"{path}: --crop {self.crop} reaches outside its {width} x {height} px")
        box = self.crop.box(width, height) if self.crop else (0, 0, width, height)
        picture = Picture.of([frame.crop(box) for frame in frames] if self.crop else frames, path, warning or "")
        return replace(picture, crop=box, whole=(width, height), warning=warning or self._other_scale(decoded[0]))


def _as_image(array: NDArray[Any], name: AnyPath) -> Image.Image:
    try:
        return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
    except (TypeError, ValueError, IndexError) as error:
        raise DataError(
            f"{name}: an array of {array.dtype} and shape {array.shape} is no picture; "
            "give uint8 by row, column and colour"
        ) from error


def find_files(paths: Sequence[Path], limit: int = MAX_FILES, what: str = "files to judge") -> list[Path]:
    """A folder stands for the images and videos at any depth below it, without masks."""
    report = InputReport()

    def below(folder: Path) -> Iterator[Path]:
        for path in walk(folder, report.warn):
            if is_picture(path):
                yield path
            elif not _may_be_ours(path):
                report.warn(f"{path}: is left out, as its name is not an image's or a video's")

    found = list(islice((file for path in paths for file in (below(path) if path.is_dir() else [path])), limit + 1))
    if len(found) > limit:
        raise DataError(f"{found[-1]}: is past the limit of {limit:,} {what}")
    kept = without_masks(list(dict.fromkeys(found)), list(filter(Path.is_dir, paths)), report.warn)
    for line in abridged(report.warnings, 3):
        say(f"Warning: {line}")
    return kept


def find_labelled(ok: Paths, reject: Paths, limit: int = MAX_EXAMPLES) -> LabelledFiles:
    given: dict[Side, list[Path]] = {"ok": as_paths(ok), "reject": as_paths(reject)}
    found: dict[Side, dict[Path, str]] = {}
    for side, paths in given.items():
        if missing := [path for path in paths if not path.exists()]:
            raise DataError(f"{missing[0]}: there is no such folder (--{side})")
        found[side] = {file: _kind(file, paths) for file in find_files(paths, limit, f"--{side} examples")}
        for folder in filter(Path.is_dir, paths):
            if not any(file.is_relative_to(folder) for file in found[side]):
                raise DataError(f"{folder}: is empty of images and videos, and --{side} needs at least one example")
    if both := sorted({*map(Path.resolve, found["ok"])} & {*map(Path.resolve, found["reject"])}):
        first = next(file for file in found["reject"] if file.resolve() == both[0])
        raise DataError(f"{first}: is reached through both --ok and --reject, so the folders overlap")
    return found


def _kind(file: Path, given: Sequence[Path]) -> str:
    """Its sub-folder. Where several folders are given, each is a kind too, and so is a single file's."""
    if not (folder := next((path for path in given if path in file.parents), None)):
        return "" if file.parent.name.lower() in (*SIDES, "..") else file.parent.name
    if file.parent != folder:
        return file.parent.relative_to(folder).as_posix()
    return folder.name if len(given) > 1 else ""


def is_picture(path: Path) -> bool:
    """Formats that cannot be read count too, so that each such file is named rather than passed over."""
    kind = mimetypes.guess_type(path.name)[0] or ""
    is_named_so = path.suffix.lower() in MEDIA_SUFFIXES or kind.startswith(("image/", "video/"))
    return is_named_so and not _may_be_ours(path)


def _may_be_ours(path: Path) -> bool:
    """Verdicts, a sheet, a criterion, or what an endpoint was sent."""
    is_sent = path.parent.name == MEDIA and (path.parent.parent / LOG_NAME).exists()
    return is_sent or path.suffix in (".csv", ".jsonl", ".html", ".criterion")
