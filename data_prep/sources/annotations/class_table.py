"""Roboflow's _classes.csv, which has a column of 0 and 1 for each class."""

from collections.abc import Iterator
from pathlib import Path

from ccicl_core.errors import DataError
from data_prep.files import tables
from data_prep.problems import InputReport
from data_prep.sources.annotations.marked import Marked, Places


def is_one(file: Path) -> bool:
    return file.stem.lower() == "_classes"


def read(file: Path, places: Places, report: InputReport) -> Iterator[Marked]:
    names = tables.header_with(file, "filename")[1:]
    for row in tables.read_table(file, dict.fromkeys(["filename", *names], ()), ["filename"], report):
        if odd := [name for name in names if row.cells[name] not in ("0", "1")]:
            raise DataError(f"{row.where}: expected 0 or 1 under {odd[0]}")
        classes = [name for name in names if row.cells[name] == "1" and name.lower() != "unlabeled"]
        yield Marked(*places.find(file.parent, row.cells["filename"]), classes, row.where, file.parent)
