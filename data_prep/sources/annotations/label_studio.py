"""Label Studio's own exports: JSON, JSON-MIN and CSV. The last two have one flat record for each annotation."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import BaseModel, FailFast, TypeAdapter

from ccicl_core import images
from ccicl_core.errors import DataError
from data_prep.files import tables
from data_prep.problems import InputReport, likewise
from data_prep.sources.annotations.json_file import shaped
from data_prep.sources.annotations.marked import Marked, Outline, Places

_ITS_OWN = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
_USUAL = ("choice", "choices", "label", "labels", "class", "defect")  # names for the labelling control
_Found = list[tuple[str, str]]  # each class, after the key that it stood under


class _Annotation(BaseModel):
    result: list[dict[str, Any]] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation]


_TASKS = TypeAdapter[list[_Task]](Annotated[list[_Task], FailFast()])
_RECORDS = TypeAdapter[list[dict[str, Any]]](Annotated[list[dict[str, Any]], FailFast()])


def is_table(file: Path) -> bool:
    return "annotation_id" in tables.header_with(file, "annotation_id")


def read_table(file: Path, places: Places, report: InputReport) -> Iterator[Marked]:
    def value(cell: str) -> Any:
        with suppress(ValueError, RecursionError):
            return json.loads(cell) if cell.startswith(("[", "{")) else cell
        raise DataError(f"{file}: a cell is not whole JSON; a spreadsheet may have cut it short: {cell[:80]}")

    rows = tables.read_table(
        file, dict.fromkeys(tables.header_with(file, "annotation_id"), ()), ["annotation_id"], report
    )
    return read(file, [{name: value(cell) for name, cell in row.cells.items() if cell} for row in rows], places, report)


def read(file: Path, content: list[Any], places: Places, report: InputReport) -> Iterator[Marked]:
    """A task that nobody has labelled is not normal, and neither is one with no choice made."""
    if content and isinstance(content[0], dict) and "data" in content[0]:
        labelled = [(task.data, _of_task(task)) for task in shaped(content, _TASKS, file, "Label Studio's JSON")]
    else:
        records = shaped(content, _RECORDS, file, "Label Studio's JSON-MIN")
        fields = {
            key for record in records for key, value in record.items() if key not in _ITS_OWN and not _is_picture(value)
        }
        of_choices = fields if len(fields) == 1 else {key for key in fields if key.lower() in _USUAL}
        labelled = [(record, _of_record(record, of_choices)) for record in records]
    has_regions = any(key.endswith("labels") for _, found in labelled for key, _ in found or ())
    undone = []
    for number, (data, found) in enumerate(labelled, 1):
        if not (address := next(filter(_is_picture, data.values()), None)):
            raise DataError(f"{file}, task {number}: names no picture")
        if found is None or not (found or has_regions):
            undone.append(number)
            continue
        path = unquote(address.partition("?d=")[2] or address.partition("?")[0])
        name = PureWindowsPath(path).name
        spellings = path, "/".join(PureWindowsPath(path).parts[-2:]), name, re.sub("^[0-9a-f]{8}-", "", name)
        classes = [name for _, name in found]
        outlines = list(_outlines(content[number - 1]))
        yield Marked(
            *places.find(file.parent, *spellings),
            classes,
            f"{file}, task {number}",
            file.parent,
            outlines=outlines,
            is_checked=True,
        )
    if undone:
        report.warn(f"{file}, task {undone[0]}: left out, as it is unlabelled or was skipped{likewise(len(undone))}")


def _outlines(value: Any) -> Iterator[Outline]:
    """At any depth of a task. They are in percent."""
    match value:
        case {"was_cancelled": True}:
            return
        case {
            "x": int() | float() as x,
            "y": int() | float() as y,
            "width": int() | float() as w,
            "height": int() | float() as h,
        }:
            yield Outline.box(x / 100, y / 100, (x + w) / 100, (y + h) / 100, is_in_shares=True)
        case {"points": list(points)}:
            yield Outline([(x / 100, y / 100) for x, y in points], is_in_shares=True)
        case dict() | list():
            for part in value.values() if isinstance(value, dict) else value:
                yield from _outlines(part)


def _is_picture(value: Any) -> bool:
    return isinstance(value, str) and any(Path(part).suffix.lower() in images.SUFFIXES for part in value.split("?"))


def _of_task(task: _Task) -> _Found | None:
    done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
    chosen = [annotation for annotation in done if annotation.ground_truth] or done
    return _classes([result.get("value") for annotation in chosen for result in annotation.result]) if chosen else None


def _of_record(record: dict[str, Any], of_choices: set[str]) -> _Found | None:
    """A single choice is bare text, and only its field's name tells it from the task's own data."""
    if not record.get("annotation_id"):
        return None
    found = _classes([part for value in record.values() for part in (value if isinstance(value, list) else [value])])
    return found + [("choices", text) for text in map(record.get, of_choices) if text and isinstance(text, str)]


def _classes(values: Sequence[Any]) -> _Found:
    """A taxonomy gives each class as a path, whose end counts."""
    return [
        (key, tables.as_text(name[-1] if isinstance(name, list) and name else name))
        for value in values
        if isinstance(value, dict)
        for key, names in value.items()
        if (key.endswith("labels") or key in ("choices", "taxonomy")) and isinstance(names, list)
        for name in names
    ]
