"""Reads a table (CSV, TSV, xlsx or JSONL) as people save it."""

import csv
import datetime
import io
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from ccicl_core.errors import DataError
from data_prep.files.text import match_key, read_text

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
MAX_TABLE_BYTES = 500_000_000
MAX_WORKBOOK_BYTES = 100_000_000  # unpacked
HEADER_WITHIN = 50  # rows; those above the header are taken for a title
DELIMITERS = ",;\t|"
_END = "\uffff"  # a last line of our own, which an open quote would swallow
_UNIT = re.compile(r"[(\[](s|secs?|seconds|(h+:)?m+:ss)[)\]]$")  # as in `Start (s)`
_OTHER_SPREADSHEETS = (".xls", ".ods", ".numbers")

Columns = Mapping[str, Sequence[str]]  # each column's name, and other names for it
_Grid = Iterator[tuple[int, list[str]]]  # numbered rows


@dataclass(frozen=True)
class TableRow:
    where: str  # the file and line
    cells: dict[str, str]  # by column; empty where the table has nothing
    unread: tuple[str, ...]  # the names of the other columns
    decimal_comma: bool = False  # Semicolons part the cells, as in the countries that write 1,5.


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (*SUFFIXES, *_OTHER_SPREADSHEETS, ".txt")


def read_table(path: Path, columns: Columns, required: Collection[str]) -> Iterator[TableRow]:
    """Of a workbook, every sheet that has the required columns is read."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_SPREADSHEETS:
        raise DataError(f"{path}: this kind of spreadsheet cannot be read; save it as .xlsx or .csv")
    if suffix == ".jsonl":
        yield from _from_jsonl(path, columns, required)
        return
    widest: list[str] = []
    found = False
    for name, grid, delimiter in _sheets(path) if suffix == ".xlsx" else _readings(path):
        for number, header in islice(grid, HEADER_WITHIN):
            if places := _places(header, columns, required, f"{name} {number}"):
                yield from _records(name, grid, header, places, columns, delimiter)
                if delimiter:
                    return
                found = True
                break
            widest = max(widest, [cell for cell in header if cell], key=len)
    if not found:
        raise _no_header(str(path), required, widest)


def _no_header(where: str, required: Collection[str], found: Iterable[str]) -> DataError:
    names = ", ".join(name[:40] for name in islice(found, 12)) or "nothing"
    return DataError(f"{where}: needs the columns {', '.join(required)}; found {names}")


def _places(header: Sequence[str], columns: Columns, required: Collection[str], where: str) -> dict[str, int]:
    """Where each column stands, or nothing if this is not the header. A column's own name beats its other names."""
    keys = [_UNIT.sub("", match_key(cell)) for cell in header]

    def named(*names: str) -> list[int]:
        wanted = set(map(match_key, names))
        return [place for place, key in enumerate(keys) if key in wanted]

    found = {column: places for column, aliases in columns.items() if (places := named(column) or named(*aliases))}
    if not found.keys() >= set(required):
        return {}
    for column, (first, *others) in found.items():
        if others:
            both = f"{header[first]} and {header[others[0]]}"
            raise DataError(f"{where}: {both} could both be the column {column}; give that name to one alone")
    return {column: places[0] for column, places in found.items()}


def _unread(header: Sequence[str], places: Mapping[str, int]) -> tuple[str, ...]:
    return tuple(name for place, name in enumerate(header) if name and place not in places.values())


def _records(
    name: str, grid: _Grid, header: list[str], places: dict[str, int], columns: Columns, delimiter: str
) -> Iterator[TableRow]:
    unread = _unread(header, places)
    for number, row in grid:
        if not any(row) or row == header:  # Tables that were joined repeat their header.
            continue
        if row == [_END]:
            raise DataError(f"{name} {number}: a quote is not closed, so the rest of the file would be one cell")
        if delimiter and any(row[len(header) :]):
            raise DataError(
                f"{name} {number}: has more cells than the header. Put quotes around a value that holds {delimiter!r}."
            )
        cells = {column: row[place] for column, place in places.items() if place < len(row)}
        yield TableRow(f"{name} {number}", {**dict.fromkeys(columns, ""), **cells}, unread, delimiter == ";")


def _readings(path: Path) -> Iterator[tuple[str, _Grid, str]]:
    """The file as each delimiter would part it."""
    text = read_text(path, MAX_TABLE_BYTES)
    csv.field_size_limit(MAX_TABLE_BYTES)  # A cell may hold an image.

    def grid(delimiter: str) -> _Grid:
        lines = chain(io.StringIO(text, newline=""), [_END])
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        start = 1
        for row in reader:
            if row and row[-1].endswith(_END):
                yield start, [] if row == [_END] else [_END]
                return
            yield start, [cell.strip() for cell in row]
            start = reader.line_num + 1

    return ((f"{path}, line", grid(delimiter), delimiter) for delimiter in DELIMITERS)


def _sheets(path: Path) -> Iterator[tuple[str, _Grid, str]]:
    import openpyxl

    try:
        refuse_large_zip(path, MAX_WORKBOOK_BYTES)
        with warnings.catch_warnings(action="ignore"):  # of styles and other things that hold no values
            book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), data_only=True)
    except (zipfile.BadZipFile, zlib.error, OSError, LookupError, TypeError, ValueError, SyntaxError) as error:
        raise DataError(f"{path}: cannot be read as a workbook: {getattr(error, 'strerror', None) or error}") from error
    for sheet in book.worksheets:
        rows = [[_shown(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows()]
        for merged in sheet.merged_cells.ranges:  # Only the first of such cells holds their value.
            for row in rows[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
        yield f"{path}, sheet {sheet.title}, row", enumerate(rows, 1), ""


def refuse_large_zip(path: Path, max_bytes: int) -> None:
    with zipfile.ZipFile(path) as packed:
        if sum(member.file_size for member in packed.infolist()) > max_bytes:
            raise DataError(f"{path}: over the limit of {max_bytes:,} bytes when unpacked")


def _shown(value: object, number_format: str) -> str:
    """A spreadsheet stores a typed 1:15 as hours and minutes. It is read as it is shown, and as a CSV would have it."""
    if isinstance(value, datetime.time) and "s" not in number_format.lower().partition(";")[0]:
        return f"{value.hour}:{value.minute:02d}"
    return as_text(value)


def _from_jsonl(path: Path, columns: Columns, required: Collection[str]) -> Iterator[TableRow]:
    header: tuple[str, ...] = ()
    for number, line in enumerate(io.StringIO(read_text(path, MAX_TABLE_BYTES), newline=None), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        try:
            names, values = zip(*json.loads(line).items(), strict=True)
        except (ValueError, AttributeError, RecursionError) as error:
            raise DataError(f"{where}: not a JSON object with keys and values") from error
        if names != header:  # Most lines have the keys of the one before.
            if not (places := _places(names, columns, required, where)):
                raise _no_header(where, required, names)
            header, unread = names, _unread(names, places)
        cells = {column: as_text(values[places[column]]) if column in places else "" for column in columns}
        yield TableRow(where, cells, unread)


def as_text(value: object) -> str:
    """A typed cell, as it would stand in a CSV file."""
    if value is None or value != value:  # pandas stores nothing as NaN
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
