"""The part of each image to keep, so that a small defect is not shrunk out of sight."""

import re
from dataclasses import dataclass

from ccicl_core.errors import DataError

_HOW = "LEFT,TOP,RIGHT,BOTTOM in pixels (100,0,548,448) or as shares of the image (25%,25%,75%,75%)"


@dataclass(frozen=True)
class Crop:
    edges: tuple[float, ...]  # left, top, right and bottom, of the upright image
    in_pixels: bool

    @classmethod
    def parse(cls, text: str) -> "Crop":
        parts = re.split(r"\s*,\s*|\s+", text.strip(" ()[]"))
        if len(parts) != 4 or not all(re.fullmatch(r"(\d{1,6}\.?\d*|\.\d+)%?", part) for part in parts):
            raise DataError(f"--crop {text}: expected {_HOW}")
        edges = tuple(float(part[:-1]) / 100 if part.endswith("%") else float(part) for part in parts)
        in_pixels = max(edges) > 1
        if in_pixels and not all(part.isdigit() for part in parts):
            raise DataError(f"--crop {text}: mixes pixels with shares, or goes past 100%; expected {_HOW}")
        if edges[0] >= edges[2] or edges[1] >= edges[3]:
            raise DataError(f"--crop {text}: the last two are edges, not a width and a height; expected {_HOW}")
        return cls(edges, in_pixels)

    def fits(self, width: int, height: int) -> bool:
        return not self.in_pixels or (self.edges[2] <= width and self.edges[3] <= height)

    def box(self, width: int, height: int) -> tuple[int, int, int, int]:
        scales = (1, 1, 1, 1) if self.in_pixels else (width, height, width, height)
        left, top, right, bottom = (round(edge * scale) for edge, scale in zip(self.edges, scales, strict=True))
        return left, top, max(right, left + 1), max(bottom, top + 1)

    def __str__(self) -> str:
        return ",".join(f"{edge:g}" if self.in_pixels else f"{100 * edge:g}%" for edge in self.edges)
