"""Reads the cells of an .xlsx file, as a spreadsheet shows them."""

import datetime
import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from ccicl_core.errors import DataError
from ccicl_core.files import check_plain_file

MAX_BYTES = 100_000_000  # unpacked
MAX_COLUMNS, MAX_ROWS = 1000, 1_048_576
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
Rows = dict[int, list[object]]  # those that hold something, by their numbers


def read_sheets(path: Path) -> list[tuple[str, Rows]]:
    import openpyxl

    check_plain_file(path, MAX_BYTES)
    try:
        refuse_large_zip(path, MAX_BYTES)
        with warnings.catch_warnings(action="ignore"):  # of styles and other things that hold no values
            # Unless it is read-only, openpyxl makes every cell up to the farthest one that was ever formatted.
            book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
            return [(sheet.title, _rows(sheet)) for sheet in book.worksheets]
    except DataError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part causes.
        raise DataError(f"{path}: cannot be read as a workbook: {getattr(error, 'strerror', None) or error}") from error


def _rows(sheet: Any) -> Rows:
    from openpyxl.worksheet.cell_range import CellRange

    sheet.reset_dimensions()
    rows: Rows = {}
    for number, cells in enumerate(sheet.iter_rows(max_row=MAX_ROWS), 1):
        if any(cell.value is not None for cell in cells[:MAX_COLUMNS]):
            rows[number] = list(map(_shown, cells[:MAX_COLUMNS]))
    last = max(rows, default=0)
    with sheet._get_source() as source:  # A read-only sheet does not tell of merged cells.
        ranges = [CellRange(text.decode()) for text in _MERGED.findall(source.read())]
    for merged in ranges:  # Only the first of such cells holds their value.
        for value in rows.get(merged.min_row, [])[merged.min_col - 1 : merged.min_col]:
            for row in filter(None, map(rows.get, range(merged.min_row + 1, min(merged.max_row, last) + 1))):
                row += [None] * (merged.min_col - len(row))
                row[merged.min_col - 1] = value
    return rows


def _shown(cell: Any) -> object:
    """A spreadsheet stores a typed 1:15 as hours and minutes. It is read as it is shown, and as a CSV would have it."""
    if isinstance(value := cell.value, datetime.time) and "s" not in cell.number_format.lower().partition(";")[0]:
        return f"{value.hour}:{value.minute:02d}"
    return value


def refuse_large_zip(path: Path, max_bytes: int) -> None:
    with zipfile.ZipFile(path) as packed:
        if sum(member.file_size for member in packed.infolist()) > max_bytes:
            raise DataError(f"{path}: over the limit of {max_bytes:,} bytes when unpacked")
