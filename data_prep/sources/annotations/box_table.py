"""A table with a row for each box."""

import re
from collections.abc import Iterator
from pathlib import Path

from ccicl_core.errors import DataError
from data_prep.files import tables
from data_prep.files.listing import MEDIA_SUFFIXES, without_masks
from data_prep.files.text import folded, match_key
from data_prep.problems import InputReport
from data_prep.sources.annotations.marked import Marked, Outline, Places
from data_prep.sources.items import NORMAL_NAMES
from data_prep.sources.table import COLUMNS, PATH_NAMES

_OF_A_BOX = re.compile(r"(bbox|box)?(xmin|minx|x1|xtl|xcenter|centerx|cx)|(bbox|box)x?|left")
_EDGES = ("xmin", "ymin", "xmax", "ymax")
_NUMBER = re.compile(r"-?[\d.,]*")


def _implied_header(row: list[str]) -> list[str] | None:
    """keras-retinanet's tables have none."""
    is_box = (
        len(row) >= 6
        and not any(row[6:])
        and Path(row[0]).suffix.lower() in MEDIA_SUFFIXES
        and all(map(_NUMBER.fullmatch, row[1:5]))
    )
    return ["path", "xmin", "ymin", "xmax", "ymax", "class", *row[6:]] if is_box else None


def has_boxes(file: Path) -> bool:
    keys = set(map(match_key, tables.header_with(file, "path", PATH_NAMES, _implied_header)))
    has_place = any(map(_OF_A_BOX.fullmatch, keys)) or keys >= {"x", "y", "w", "h"} or keys >= {"x", "y", "width"}
    return has_place and not keys & {"start", "end"}


def read(file: Path, places: Places, report: InputReport) -> Iterator[Marked]:
    marked = list(_rows(file, places, report))
    yield from marked
    # A table that has no way to say `normal` may say it by leaving a picture out. Another may list it, though.
    folders, listed = {picture.path.parent for picture in marked}, {picture.path for picture in marked}
    others = [path for path in places.pictures if path.parent in folders and path not in listed]
    if not others or any(not picture.classes or match_key(picture.classes[0]) in NORMAL_NAMES for picture in marked):
        return
    for sibling in file.parent.glob(f"*{file.suffix}"):
        if sibling != file and has_boxes(sibling):
            listed |= {marked.path for marked in _rows(sibling, places, InputReport(encoding=report.encoding))}
    kept = without_masks([path for path in places.pictures if path.parent in folders], [], report.warn)
    yield from (Marked(path, "", [], str(file), file.parent) for path in kept if path not in listed)


def _rows(file: Path, places: Places, report: InputReport) -> Iterator[Marked]:
    columns = {name: COLUMNS[name] for name in ("path", "subcategory", "category", "group")}
    columns |= {edge: (other,) for edge, other in zip(_EDGES, ("x1", "y1", "x2", "y2"), strict=True)}
    for row in tables.read_table(file, columns, ("path", "subcategory"), report, _implied_header):
        if not (text := row.cells["path"]) and row.cells["subcategory"]:
            raise DataError(f"{row.where}: has a class, but names no picture")
        if not (row.cells["subcategory"] or Path(text).suffix.lower() in MEDIA_SUFFIXES):  # a title, or a total
            report.warn(f"{row.where}: left out, with no picture and no class")
            continue
        classes, group = [*filter(None, [row.cells["subcategory"]])], folded(row.cells["group"])
        edges = [float(cell) for edge in _EDGES if re.fullmatch(r"-?\d+(\.\d*)?", cell := row.cells[edge])]
        boxes = [Outline.box(*edges, is_in_shares=max(edges) <= 1)] if len(edges) == 4 else []
        yield Marked(
            *places.find(file.parent, text),
            classes,
            row.where,
            file.parent,
            group,
            row.cells["category"],
            boxes,
            is_checked=True,
        )
