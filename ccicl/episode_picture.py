"""Draws the task: the same examples and the same query, labelled by a strict criterion and by a lenient one."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFont, ImageOps

SIDE, BAND, GAP, HEAD, MARGIN, ARROW = 200, 36, 12, 44, 130, 70
INK, OK, REJECT, OUTLINE = "#1d1f23", "#1b6b3a", "#b3261e", "yellow"


@dataclass(frozen=True)
class Tile:
    image: Image.Image
    rejected: tuple[bool, bool]  # by the strict criterion, and by the lenient one
    box: tuple[int, int, int, int] | None = None


def draw_episode(shots: Sequence[Tile], query: Tile, words: tuple[str, str] = ("OK", "Reject")) -> bytes:
    """A PNG file."""
    lefts = [MARGIN + place * (SIDE + GAP) for place in range(len(shots))]
    last, height = MARGIN + len(shots) * (SIDE + GAP) + ARROW, SIDE + BAND + 2 * GAP
    sheet = Image.new("RGB", (last + SIDE + GAP, HEAD + 2 * height - GAP), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(22)
    draw.text(((MARGIN + last - ARROW) / 2, HEAD / 2), "Labelled examples", INK, font, "mm")
    draw.text((last + SIDE / 2, HEAD / 2), "New picture", INK, font, "mm")
    for row, name in enumerate(("Strict", "Lenient")):
        top = HEAD + row * height
        draw.text((GAP, top + SIDE / 2), f"{name}\ncriterion", INK, font, "lm")
        draw.regular_polygon((last - ARROW / 2 - GAP, top + SIDE / 2, 18), 3, -90, INK)
        for left, tile in zip([*lefts, last], [*shots, query], strict=True):
            is_reject = tile.rejected[row]
            sheet.paste(_outlined(tile), (left, top))
            draw.rectangle((left, top + SIDE, left + SIDE - 1, top + SIDE + BAND), REJECT if is_reject else OK)
            draw.text((left + SIDE / 2, top + SIDE + BAND / 2), words[is_reject], "white", font, "mm")
    sheet.save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def _outlined(tile: Tile) -> Image.Image:
    image = tile.image.convert("RGB")
    if tile.box:
        ImageDraw.Draw(image).rectangle(tile.box, outline=OUTLINE, width=max(image.size) // 100)
    return ImageOps.pad(image, (SIDE, SIDE))
