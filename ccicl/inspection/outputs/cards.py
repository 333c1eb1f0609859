"""Writes a page of cards, each with a picture, its defect enlarged, and the most alike example's."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ccicl.inspection.criterion import Criterion
from ccicl.inspection.verdicts import Verdict
from ccicl.templates import html_template
from ccicl_core.errors import DataError
from ccicl_core.files import check_writable, write_whole
from ccicl_core.images import as_jpeg, padded
from ccicl_core.parallel import for_each
from ccicl_core.terminal import printable
from ccicl_core.vision.pictures import Box, Floats, Picture

MOST_SHOWN = 2000
PAGE_PIXELS, MOST_PIXELS = 250e6, 1.5e6  # of all pictures together, and of one
CLOSE_UP, CONTEXT, LEAST_SHOWN = 192, 1.5, 0.2  # A close-up shows so many times its box, and this share of the height.
STRIP = 2.5  # A picture that is so many times wider than high gets a whole row of the page.


@dataclass(frozen=True)
class Shown:
    crop: Box
    whole: bytes
    close_up: bytes

    @property
    def is_strip(self) -> bool:
        return self.crop[2] - self.crop[0] > STRIP * (self.crop[3] - self.crop[1])

    def inset(self, box: Box) -> str:
        """For CSS."""
        left, top, right, bottom = (
            100 * (edge - self.crop[axis % 2]) / (self.crop[2 + axis % 2] - self.crop[axis % 2])
            for axis, edge in enumerate(box)
        )
        return f"{top:.2f}% {100 - right:.2f}% {100 - bottom:.2f}% {left:.2f}%"


def check_page(page: Path, generator: str, what: str) -> None:
    """Only an earlier page of the same kind may be replaced."""
    check_writable(page)
    if page.exists() and f'<meta name="generator" content="{generator}">'.encode() not in page.read_bytes():
        raise DataError(f"{page}: not an earlier {what}, so it stays; choose another --out")


def write_page(page: Path, template: str, criterion: Criterion, cards: Sequence[Verdict], **values: object) -> None:
    """The examples' pictures come up again and again, so each is in the page once, as a class."""

    def show(verdict: Verdict) -> Shown:
        example = criterion.examples.get(verdict.digest)
        picture = example.picture if example else criterion.settings.intake.read(verdict.path)
        image, regions = _middle_frame(picture), verdict.prediction.regions
        close_up = _close_up(image, regions[0].box) if regions else b""
        whole = image.reduce(math.ceil(math.sqrt(image.width * image.height / pixels)))
        return Shown(picture.crop, as_jpeg(whole, 80), close_up)

    def show_example(key: tuple[str, Box | None]) -> bytes:
        return _close_up(_middle_frame(criterion.examples[key[0]].picture), key[1])

    def example_key(verdict: Verdict) -> tuple[str, Box | None]:
        return verdict.prediction.closest.picture.digest, verdict.prediction.closest_box

    pixels, keys = min(MOST_PIXELS, PAGE_PIXELS / max(1, len(cards))), list(dict.fromkeys(map(example_key, cards)))
    shown = {
        card.digest: outcome for card, outcome in for_each(cards, show, "Pictures drawn") if isinstance(outcome, Shown)
    }
    examples = [
        outcome if isinstance(outcome, bytes) else b"" for _, outcome in for_each(keys, show_example, "Examples drawn")
    ]
    classes = {key: place for place, key in enumerate(keys)}
    text = html_template(Path(__file__).with_name(template)).render(
        pictures=shown, examples=examples, class_of=lambda card: classes[example_key(card)], as_png=_as_png, **values
    )
    write_whole(page, printable(text).encode())


def _middle_frame(picture: Picture) -> Image.Image:
    return (frames := picture.frames())[len(frames) // 2]


def _close_up(image: Image.Image, box: Box | None) -> bytes:
    start, end = np.reshape(box or (0, 0, *image.size), (2, 2))
    reach = np.minimum(max(CONTEXT * max(end - start), LEAST_SHOWN * min(image.size)), image.size) / 2
    middle = np.clip((start + end) / 2, reach, image.size - reach)
    return as_jpeg(padded(image.crop((*(middle - reach), *(middle + reach))), CLOSE_UP), 80)


def _as_png(distances: Floats) -> bytes:
    """Magenta, as few products are. It is clear up to the clean examples' level, and strongest at three times that."""
    image = Image.new("RGB", distances.shape[::-1], "magenta")
    image.putalpha(Image.fromarray(np.interp(distances, (1, 3), (0, 110)).astype(np.uint8)))
    image.save(content := io.BytesIO(), "PNG")
    return content.getvalue()
