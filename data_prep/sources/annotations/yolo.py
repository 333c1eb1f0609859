"""YOLO's folders: a text file for each picture, in labels/ or beside it, whose lines start with a class's number."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from ccicl_core.errors import DataError
from data_prep.files.text import read_text
from data_prep.problems import InputReport, likewise
from data_prep.sources.annotations.marked import Marked, Outline
from data_prep.sources.root import Root
from data_prep.specs.spec_file import read_yaml

MAX_BYTES = 10_000_000
_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")


def is_layout(root: Root) -> bool:
    texts = set(root.other_files)
    has_list = any(file.name in _LISTS for file in texts)
    return any(
        _label_file(picture) in texts or (has_list and picture.with_suffix(".txt") in texts)
        for picture in root.pictures
    )


def _label_file(picture: Path) -> Path | None:
    parts = picture.with_suffix(".txt").parts
    place = max((place for place, part in enumerate(parts[:-1]) if part.lower() == "images"), default=None)
    return None if place is None else Path(*parts[:place], "labels", *parts[place + 1 :])


def read(root: Root, report: InputReport) -> Iterator[Marked]:
    """As in YOLO, a picture with an empty file or none has no box. But a folder with no files at all is unlabelled."""
    texts, names_near = set(root.other_files), _names_reader(root, report)
    files = {
        picture: next(filter(texts.__contains__, (_label_file(picture), picture.with_suffix(".txt"))), None)
        for picture in root.pictures
    }
    labelled = {picture.parent for picture, file in files.items() if file}
    if not labelled:
        raise DataError(f"{root.name}: has no pictures with YOLO's labels, as in images/a.jpg and labels/a.txt")
    for picture, file in files.items():
        if picture.parent in labelled:
            classes = list(_classes(file, names_near(file.parent), report)) if file else []
            yield Marked(picture, "", classes, str(file or picture), picture.parent)
    if others := [picture for picture in files if picture.parent not in labelled]:
        report.warn(f"{others[0]}: left out, as no picture in its folder has labels{likewise(len(others))}")


def _classes(file: Path, names: dict[str, str], report: InputReport) -> Iterator[str]:
    for number, line in enumerate(read_text(file, MAX_BYTES, report).splitlines(), 1):
        if words := line.split():
            key = words[0].removesuffix(".0")
            if key.isdecimal() and (key in names or not names):
                yield names.get(key, f"class {key}")
            else:
                report.fail(f"{file}, line {number}: starts with {words[0][:40]}, which is not a class's number")


def outlines_of(file: Path) -> list[Outline]:
    """After its class, a line has a box's middle and size, or a polygon's corners."""
    outlines = []
    for number, line in enumerate(read_text(file, MAX_BYTES, InputReport()).splitlines(), 1):
        try:
            values = list(map(float, line.split()[1:]))
        except ValueError as error:
            raise DataError(f"{file}, line {number}: not YOLO's numbers") from error
        if len(values) in (4, 5):
            x, y, width, height = values[:4]
            outlines.append(
                Outline.box(x - width / 2, y - height / 2, x + width / 2, y + height / 2, is_in_shares=True)
            )
        else:
            outlines.append(Outline.flat(values, is_in_shares=True))
    return outlines


def _names_reader(root: Root, report: InputReport) -> Callable[[Path], dict[str, str]]:
    """Each set in the root may have its own list of names, so the nearest one counts."""
    lists = [file for file in root.other_files if file.name in _LISTS or file.suffix.lower() in (".yaml", ".yml")]

    @functools.cache
    def near(folder: Path) -> dict[str, str]:
        for file in (path for above in (folder, *folder.parents) for path in lists if path.parent == above):
            if file.name in _LISTS:
                names = [line.strip() for line in read_text(file, MAX_BYTES, report).splitlines()]
            else:
                names = document.get("names", []) if isinstance(document := read_yaml(file, report), dict) else []
            if names and isinstance(names, list | dict):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {str(key): name for key, name in pairs if name and isinstance(name, str)}
        return {}

    return near
