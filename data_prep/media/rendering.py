"""Writes each image or frame once, at its final size, so that no engine needs to turn or resize it."""

from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from ccicl_core import images, video
from ccicl_core.cache import short_hash, state_of
from ccicl_core.errors import DataError
from ccicl_core.images import as_jpeg, padded
from data_prep.episodes.samples import Sample
from data_prep.media.crop import Crop
from data_prep.media.prerendered import Prerendered

RENDERING = 1  # Part of each file's name. Raise it when `render` changes, so that older files are not reused.


@dataclass(frozen=True)
class Rendering:
    size: int
    crop: Crop | None = None
    prerendered: Prerendered | None = field(default=None, compare=False)
    frames: int = video.FRAMES  # of a clip
    levels: images.Levels | None = None  # for pictures that are no samples of a build

    def names(self, sample: Sample) -> list[str]:
        """They follow from the content, and so tell nothing of the label."""
        stem = self._stem(sample.digest)
        if not sample.span:
            return [f"{stem}.jpg"]
        stem = stem if self.frames == video.FRAMES else short_hash(stem, self.frames)
        return [f"{stem}-{number:02d}.jpg" for number in range(self.frames)]

    def _stem(self, digest: str) -> str:
        return short_hash(RENDERING, self.size, digest, *([self.crop] if self.crop else []))

    def render_ahead(self, digest: str, image: Image.Image) -> None:
        """Spares `render` a second decoding of this image."""
        if self.prerendered and self.prerendered.has_room and (not self.crop or self.crop.fits(*image.size)):
            self.prerendered.put(self._stem(digest), self.square(image))

    def render(self, sample: Sample) -> list[bytes]:
        if self.prerendered and (ready := self.prerendered.get(self._stem(sample.digest))):
            return [ready]
        if sample.span:
            pictures = video.read_frames(sample.path, video.frame_times(sample.span, self.frames))
        else:
            pictures = iter([images.decode_file(sample.path, sample.levels).image])
        rendered = list(map(self.square, pictures))
        refuse_changed(sample.path, sample.state)
        return rendered

    def blank(self) -> tuple[str, bytes]:
        """The name and content of the plain grey picture that a control shows in place of another."""
        return f"{short_hash(RENDERING, self.size, 'blank')}.jpg", as_jpeg(Image.new("RGB", (self.size,) * 2, "gray"))

    def square(self, image: Image.Image) -> bytes:
        """A JPEG with its long side at `size`, padded square with black."""
        return as_jpeg(padded(image.crop(self.crop.box(*image.size)) if self.crop else image, self.size))


def refuse_changed(path: Path, state: str) -> None:
    """The new picture would be stored under the old one's name."""
    if state and state_of(path) != state:
        raise DataError(f"{path}: changed during the build; run it again")
