"""A source that lists its images or clips in a table."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ccicl_core.video import is_video
from data_prep.files.finder import Finder, name_key
from data_prep.files.listing import MEDIA_SUFFIXES
from data_prep.files.tables import TableRow, read_table
from data_prep.files.text import MODEL_LABELLED, folded, match_key
from data_prep.files.times import decimal_marks, parse_seconds
from data_prep.problems import InputReport, likewise
from data_prep.sources.items import Item, named_by
from data_prep.sources.root import Root
from data_prep.specs.spec import Spec

PATH_NAMES = ("file", "file_name", "file_path", "image", "image_path", "video")
COLUMNS = {
    "path": PATH_NAMES,
    "category": (),
    "subcategory": ("label", "class", "defect"),
    "group": ("group_id", "patient", "patient_id"),
    "view": (),
    "start": ("start_time", "start_s", "start_sec", "start_seconds", "begin"),
    "end": ("end_time", "end_s", "end_sec", "end_seconds", "stop"),
    "labelled_by": (),
}
_OF_NO_USE = frozenset({"mask", "media", "confidence"})  # columns of VisA's tables, sources.jsonl and drafts
_LIKE_A_TIME = re.compile(r"start|begin|end|stop|duration|length|(from|to)$|frame|time(?!stamp)")


def recognises(root: Root) -> bool:
    return root.path.is_file()


def list_items(root: Root, spec: Spec | None, report: InputReport) -> list[Item]:
    return named_by(spec, table_items(root.path, report), root.name, report)


def table_items(table: Path, report: InputReport, finder: Finder | None = None) -> list[Item]:
    """In the order of their paths, so that sorting the table changes nothing. `finder` finds files by name alone."""
    records = list(read_table(table, COLUMNS, ("path", "subcategory"), report))
    marks = decimal_marks(record.cells[edge] for record in records for edge in ("start", "end"))
    items = []
    places = finder or Finder(table.parent)
    for record in records:
        cells = record.cells
        if lacking := [column for column in ("path", "subcategory") if not cells[column]]:
            report.warn(f"{record.where}: left out, with no {' or '.join(lacking)}")
            continue
        path, missing = locate(cells["path"], table.parent, places, by_name=finder is not None)
        try:
            start, end = _times(record, marks or {"," if record.decimal_comma else "."})
        except ValueError as error:
            report.fail(f"{record.where}: {error}")
            continue
        if not missing and not is_video(path) and (start or end):
            report.fail(f"{record.where}: gives a start or an end, but {path} is not a video")
        items.append(
            Item(
                path,
                cells["category"],
                cells["subcategory"],
                group=folded(cells["group"]),
                view=folded(cells["view"]),
                start=start,
                end=end,
                line=record.where,
                missing=missing,
            )
        )
    _tell_of_doubts(table, records, items, places, report)
    warn_of_drafts(table, records, report)
    return _in_order(items)


def warn_of_drafts(table: Path, records: Sequence[TableRow], report: InputReport) -> None:
    if drafts := sum(MODEL_LABELLED in record.cells["labelled_by"] for record in records):
        report.warn(f"{table}: {drafts:,} rows are {MODEL_LABELLED}. Review each, and then clear its labelled_by.")


def _tell_of_doubts(
    table: Path, records: Sequence[TableRow], items: Sequence[Item], finder: Finder, report: InputReport
) -> None:
    """Each of these would give wrong clips, labels or splits, and no sign of it."""
    unread = dict.fromkeys(name for record in records for name in record.unread if name not in _OF_NO_USE)
    untimed = any(is_video(item.path) for item in items) and all(item.end is None for item in items)
    if untimed and (times := [name for name in unread if _LIKE_A_TIME.match(match_key(name))]):
        report.fail(f"{table}: cannot read {', '.join(times)}. A clip takes start and end, in seconds or clock times.")
    elif unread:
        report.warn(f"{table}: ignored the columns {', '.join(unread)}. Those that are read are {', '.join(COLUMNS)}.")
    if any(item.group for item in items) and (lines := [item.line for item in items if not item.group]):
        report.warn(f"{lines[0]}: has no group, though other rows do{likewise(len(lines))}")
    if len(finder.starts) > 1:
        starts = " and ".join(sorted(finder.starts)[:5])
        report.warn(f"{table}: its paths start in different folders, which are all taken for {finder.root}: {starts}")


def _in_order(items: Iterable[Item]) -> list[Item]:
    return sorted(items, key=lambda item: (item.path.parts, item.start or 0, item.end or 0, item.subcategory))


def _times(record: TableRow, marks: set[str]) -> tuple[float | None, float | None]:
    start, end = (parse_seconds(text, marks) if (text := record.cells[edge]) else None for edge in ("start", "end"))
    if end is not None and end <= (start or 0):
        raise ValueError(f"the clip ends at {end:g} s, which is not after its start at {start or 0:g} s")
    return start, end


def locate(text: str, beside: Path, finder: Finder, *, by_name: bool) -> tuple[Path, str]:
    """The file, and why it is missing if it is."""
    typed = Path(os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111 - This one does not raise.
    for path in (beside / typed, beside / text, typed):
        if path.suffix.lower() in MEDIA_SUFFIXES and os.path.isfile(path):  # noqa: PTH113 - nor this, on a long name
            return path, ""
    found = finder.find(text) or (finder.find(name_key(text)) if by_name else [])
    # UCF-Crime's download holds some videos twice.
    if len(found) == 1 or (by_name and len({path.stat().st_size for path in found}) == 1):
        return found[0], ""
    if found:
        return typed, f"could mean {found[0]} or {found[1]}; give more of the path than {text}"
    if typed.suffix and typed.suffix.lower() not in MEDIA_SUFFIXES:
        return typed, f"not the name of a supported image or video: {text[:200]}"
    return typed, f"no such file in or below {finder.root}: {text[:200]}"
