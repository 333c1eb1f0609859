"""Writes a page of cards, each with a picture, its defect enlarged, and the most alike example's."""

import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from ccicl.inspection.methods.decisions import Decision
from ccicl.inspection.pictures import thumbnail
from ccicl.inspection.verdicts import check_writable
from ccicl.templates import html_template
from ccicl_core.errors import DataError
from ccicl_core.files import write_whole
from ccicl_core.terminal import printable
from ccicl_core.vision.dinov2 import Floats

MOST_SHOWN = 2000


def check_page(page: Path, generator: str, what: str) -> str:
    """Only an earlier page of the same kind may be replaced. Gives its start."""
    check_writable(page)
    if not page.exists():
        return ""
    with page.open("rb") as file:
        head = file.read(1000).decode(errors="replace")
    if f'<meta name="generator" content="{generator}">' not in head:
        raise DataError(f"{page}: not an earlier {what}, so it stays; choose another --out")
    return head


def write_page(page: Path, template: str, cards: Sequence[Decision], **values: object) -> None:
    """The examples' pictures come up again and again, so each is in the page once, as a class."""
    enlarged = cache(lambda example, box: thumbnail(example.encoded.frames, box))
    pictures = {}
    for one in cards:
        pictures[f"p{one.picture.digest}"] = one.picture.thumbnail
        pictures[f"p{one.closest.digest}"] = one.closest.encoded.picture.thumbnail
        if one.finding and one.finding.closest_box:
            pictures[f"e{one.closest.digest}"] = enlarged(one.closest, one.finding.closest_box)
    text = html_template(Path(__file__).with_name(template)).render(pictures=pictures, as_png=_as_png, **values)
    write_whole(page, printable(text).encode())


def _as_png(distances: Floats) -> bytes:
    """Magenta, as few products are. It is clear up to the clean examples' level, and strongest at three times that."""
    image = Image.new("RGB", distances.shape, "magenta")
    image.putalpha(Image.fromarray(np.interp(distances, (1, 3), (0, 110)).astype(np.uint8)))
    image.save(content := io.BytesIO(), "PNG")
    return content.getvalue()
