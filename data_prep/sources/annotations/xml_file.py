"""Pascal VOC, with a file for each picture, and CVAT's XML, with one for all."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from ccicl_core.errors import DataError
from ccicl_core.files import check_plain_file
from data_prep.sources.annotations.json_file import MAX_BYTES
from data_prep.sources.annotations.marked import Marked, Outline, Places


def may_hold_labels(file: Path) -> bool:
    with file.open("rb") as content:
        return bool(re.search(rb"<annotations?[\s>]", content.read(2**12).replace(b"\0", b"")))


def read(file: Path, places: Places) -> Iterator[Marked]:
    check_plain_file(file, MAX_BYTES)
    try:
        root = ElementTree.parse(file).getroot()
        yield from _cvat(file, root, places) if root.tag == "annotations" else _voc(file, root, places)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise DataError(f"{file}: neither Pascal VOC nor CVAT's XML, or cut off: {error}") from error


def _voc(file: Path, root: ElementTree.Element, places: Places) -> Iterator[Marked]:
    """The name inside often outlives a renaming, so the file's own comes first."""
    boxes = [
        Outline.box(*(float(box.findtext(edge, "")) for edge in ("xmin", "ymin", "xmax", "ymax")))
        for box in root.iterfind("object/bndbox")
    ]
    classes = [marked.findtext("name", "").strip() for marked in root.iterfind("object")]
    found = places.find(file.parent, file.stem, root.findtext("filename") or file.stem)
    yield Marked(*found, classes, str(file), file.parent, outlines=boxes)


def _cvat(file: Path, root: ElementTree.Element, places: Places) -> Iterator[Marked]:
    if root.find("track") is not None:
        raise DataError(f"{file}: holds tracks; export it as CVAT for images")
    for image in root.iterfind("image"):
        name, outlines = image.attrib["name"], []
        for shape in image:
            if "xtl" in shape.attrib:
                outlines.append(Outline.box(*(float(shape.attrib[edge]) for edge in ("xtl", "ytl", "xbr", "ybr"))))
            elif points := shape.get("points"):
                outlines.append(Outline.flat(list(map(float, re.split("[;,]", points)))))
        found = places.find(file.parent, name, f"images/{name}", PureWindowsPath(name).name)
        classes = [shape.attrib["label"] for shape in image]
        yield Marked(*found, classes, f"{file}, image {name}", file.parent, outlines=outlines)
