"""Draws episodes as one picture: the shots and the query as the model gets them, over their labels."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from ccicl_core import images
from ccicl_core.terminal import printable
from data_prep.flag_values import includes
from data_prep.rows import Row, locate_image

TILE, GAP, LINE, MARGIN = 224, 8, 26, 170
INK, FAINT, YES, NO, MARK = "#1a1a1a", "#666666", "#b3261e", "#1b6b3a", "#ffe9a8"
_CRITERIA = {"A": "A (strict)", "M": "M (medium)", "B": "B (lenient)"}


@dataclass(frozen=True)
class _Column:
    title: str
    pictures: Sequence[Path]  # A shot in a text prompt has none.
    name: str
    labels: Sequence[str]  # under each criterion


def draw_sheet(episodes: Sequence[Sequence[Row]], rows_file: Path) -> Image.Image:
    strips = [_strip(rows, _columns(rows, rows_file)) for rows in episodes]
    sheet = Image.new("RGB", (max(strip.width for strip in strips), sum(strip.height for strip in strips)), "white")
    top = 0
    for strip in strips:
        sheet.paste(strip, (0, top))
        top += strip.height
    return sheet


def _columns(rows: Sequence[Row], rows_file: Path) -> list[_Column]:
    meta, frames = rows[0].meta, rows[0].meta.frames or 1
    paths = [locate_image(name, rows_file) for name in rows[0].images]
    shots = [
        _Column(
            f"Shot {number + 1}",
            paths[:-frames][number * frames : (number + 1) * frames],
            same[0].subcategory,
            [shot.label for shot in same],
        )
        for number, same in enumerate(zip(*(row.meta.shots for row in rows), strict=False))
    ]
    return [*shots, _Column("Query", paths[-frames:], meta.subcategory, [row.answer for row in rows])]


def _strip(rows: Sequence[Row], columns: Sequence[_Column]) -> Image.Image:
    meta = rows[0].meta
    tile = TILE * 3 // 2 if meta.frames else TILE
    strip = Image.new(
        "RGB", (MARGIN + len(columns) * (tile + GAP) + 4 * GAP, tile + (2 + len(rows)) * LINE + GAP), "white"
    )
    draw = ImageDraw.Draw(strip)
    draw.line((0, 0, strip.width, 0), "#cccccc")
    labels_top = tile + LINE + GAP

    def write(left: int, top: int, text: str, width: int, colour: str = INK) -> None:
        text = printable(text.replace("\n", " "))[:100]
        while draw.textlength(text, _font()) > width:
            text = f"{text[:-2]}\u2026"
        draw.text((left, top + LINE // 2), text, colour, _font(), anchor="lm")

    heading = [
        meta.category,
        meta.view,
        meta.control,
        f"{meta.tier} query" if meta.tier else None,
        f"no. {meta.episode.rpartition('/')[2]}",
    ]
    for number, text in enumerate(filter(None, heading)):
        write(GAP, GAP // 2 + number * LINE, text, MARGIN - 2 * GAP, FAINT if number else INK)
    has_random_sides = not meta.control and all(len(set(column.labels)) > 1 for column in columns)  # --recipe wired
    names = {} if has_random_sides or includes(meta.control, "crossed") else _CRITERIA
    for number, row in enumerate(rows):
        write(GAP, labels_top + number * LINE, names.get(row.meta.criterion, row.meta.criterion), MARGIN - 2 * GAP)
    for place, column in enumerate(columns):
        left = MARGIN + place * (tile + GAP) + (3 * GAP if column is columns[-1] else 0)
        write(left, GAP // 2, f"{column.title}: {column.name}", tile)
        if column.pictures:
            strip.paste(_mosaic(column.pictures, tile), (left, LINE + GAP // 2))
        else:
            draw.rectangle((left, LINE + GAP // 2, left + tile - 1, LINE + GAP // 2 + tile - 1), "#f0f0f0")
            write(left + GAP, (tile + LINE) // 2, f"\u201c{column.name}\u201d", tile - 2 * GAP)
        if len(set(column.labels)) > 1:  # the labels that the criterion decides
            draw.rectangle((left, labels_top, left + tile - 1, labels_top + len(rows) * LINE), MARK)
        for number, label in enumerate(column.labels):
            write(left + GAP, labels_top + number * LINE, label, tile, YES if label == "Yes" else NO)
    return strip


def _mosaic(paths: Sequence[Path], size: int) -> Image.Image:
    across = math.ceil(math.sqrt(len(paths)))
    side = max(1, size // across)
    mosaic = Image.new("RGB", (size, size))
    for number, path in enumerate(paths):
        picture = images.decode_file(path).image.resize((side, side), Image.Resampling.LANCZOS)
        mosaic.paste(picture, (number % across * side, number // across * side))
    return mosaic


@functools.cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    try:
        return ImageFont.truetype("DejaVuSans.ttf", 15)
    except OSError:  # Pillow's own has few letters beyond English.
        return ImageFont.load_default(16)
