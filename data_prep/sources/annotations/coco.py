"""COCO's JSON, as CVAT, Roboflow and Label Studio write it."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, FailFast, TypeAdapter

from ccicl_core.errors import DataError
from data_prep.files.tables import as_text
from data_prep.sources.annotations.json_file import shaped
from data_prep.sources.annotations.marked import Marked, Outline, Places

_Text = Annotated[str, BeforeValidator(as_text)]  # Tools write an id as 7, 7.0 or "7".


class _Image(BaseModel):
    id: _Text
    file_name: str


class _Annotation(BaseModel):
    image_id: _Text
    category_id: _Text
    bbox: list[float] | None = None
    segmentation: list[list[float]] | Any = None

    @property
    def outlines(self) -> list[Outline]:
        """A mask that is run-length encoded counts by its box."""
        if polygons := [points for points in self.segmentation or () if isinstance(points, list)]:
            return list(map(Outline.flat, polygons))
        left, top, width, height = self.bbox if self.bbox and len(self.bbox) == 4 else (0, 0, 0, 0)
        return [Outline.box(left, top, left + width, top + height)] if width else []


class _Category(BaseModel):
    id: _Text
    name: _Text


class _Coco(BaseModel):
    images: Annotated[list[_Image], FailFast()]
    annotations: Annotated[list[_Annotation], FailFast()]
    categories: Annotated[list[_Category], FailFast()]


def has_instances(content: dict[str, Any]) -> bool:
    """Beside these, a folder may have captions, panoptic segments, or a bare list of images."""
    first: Any = next(iter(annotations), {}) if isinstance(annotations := content.get("annotations"), list) else None
    return isinstance(first, dict) and not first.keys() & {"caption", "segments_info"}


def read(file: Path, content: Any, places: Places) -> Iterator[Marked]:
    coco = shaped(content, TypeAdapter(_Coco), file, "COCO with annotations")
    if repeated := [name for name, count in Counter(image.id for image in coco.images).items() if count > 1]:
        raise DataError(f"{file}: two images have the id {repeated[0]}, so their boxes cannot be told apart")
    names = {category.id: category.name for category in coco.categories}
    found = {image.id: list[_Annotation]() for image in coco.images}
    for number, annotation in enumerate(coco.annotations):
        if annotation.image_id not in found or annotation.category_id not in names:
            lacking = (
                f"category {annotation.category_id}" if annotation.image_id in found else f"image {annotation.image_id}"
            )
            raise DataError(f"{file}: annotations.{number} names the {lacking}, which the file does not have")
        found[annotation.image_id].append(annotation)
    split = file.stem.rpartition("_")[2]  # instances_val2017.json is of val2017/.
    for image in coco.images:
        spellings = image.file_name, f"{split}/{image.file_name}", PureWindowsPath(image.file_name).name
        classes = [names[annotation.category_id] for annotation in found[image.id]]
        outlines = [outline for annotation in found[image.id] for outline in annotation.outlines]
        yield Marked(
            *places.find(file.parent, *spellings), classes, f"{file}, image {image.id}", file.parent, outlines=outlines
        )
