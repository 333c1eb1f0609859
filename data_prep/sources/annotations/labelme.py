"""LabelMe's JSON: a file for each picture."""

import math
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import BaseModel, Field, TypeAdapter

from data_prep.sources.annotations.json_file import shaped
from data_prep.sources.annotations.marked import Marked, Outline, Places


class _Shape(BaseModel):
    label: str
    points: list[tuple[float, float]] = []
    shape_type: str | None = None

    @property
    def outline(self) -> Outline:
        if self.shape_type == "circle" and len(self.points) == 2:
            (x, y), radius = self.points[0], math.dist(*self.points)
            return Outline.box(x - radius, y - radius, x + radius, y + radius)
        return Outline.around(self.points) if self.shape_type in ("rectangle", "mask") else Outline(self.points)


class _File(BaseModel):
    shapes: list[_Shape]
    path: str = Field(alias="imagePath")
    flags: dict[str, bool] | None = None


def read(file: Path, content: Any, places: Places) -> Iterator[Marked]:
    parsed = shaped(content, TypeAdapter(_File), file, "LabelMe's JSON")
    classes = [shape.label for shape in parsed.shapes] + [
        name for name, is_set in (parsed.flags or {}).items() if is_set
    ]
    found = places.find(file.parent, parsed.path, PureWindowsPath(parsed.path).name, file.stem)
    yield Marked(
        *found, classes, str(file), file.parent, outlines=[shape.outline for shape in parsed.shapes], is_checked=True
    )
