"""Reads a table (CSV, TSV, xlsx or JSONL) as people save it."""

import csv
import io
import json
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from data_prep.errors import DataError
from data_prep.text import match_key, read_text

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
MAX_TABLE_BYTES = 500_000_000
HEADER_WITHIN = 50  # rows; those above the header are taken for a title
DELIMITERS = ",;\t|"
_END = "\uffff"  # a last line of our own, which an open quote would swallow
_OTHER_SPREADSHEETS = (".xls", ".ods", ".numbers")

Columns = Mapping[str, Sequence[str]]  # each column's name, and other names for it
_Grid = Iterator[tuple[int, list[str]]]  # numbered rows


@dataclass(frozen=True)
class Record:
    where: str  # the file and line
    cells: dict[str, str]  # by column; empty where the table has nothing
    decimal_comma: bool = False  # Semicolons part the cells, as in the countries that write 1,5.


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (*SUFFIXES, *_OTHER_SPREADSHEETS, ".txt")


def read_table(path: Path, columns: Columns, required: Collection[str]) -> Iterator[Record]:
    suffix = path.suffix.lower()
    if suffix in _OTHER_SPREADSHEETS:
        raise DataError(f"{path}: this kind of spreadsheet cannot be read; save it as .xlsx or .csv")
    if suffix == ".jsonl":
        yield from _from_jsonl(path, columns, required)
        return
    seen: list[list[str]] = [[]]
    for name, grid, delimiter in _sheets(path) if suffix == ".xlsx" else _readings(path):
        for number, header in islice(grid, HEADER_WITHIN):
            if (places := _places(header, columns, f"{name} {number}")).keys() >= set(required):
                yield from _records(name, grid, header, places, columns, delimiter)
                return
            seen.append([cell for cell in header if cell])
    widest = max(seen, key=len)
    raise _no_header(str(path), required, widest)


def _no_header(where: str, required: Collection[str], found: Iterable[str]) -> DataError:
    names = ", ".join(name[:40] for name in islice(found, 12)) or "nothing"
    return DataError(f"{where}: needs the columns {', '.join(required)}; found {names}")


def _places(header: Sequence[str], columns: Columns, where: str) -> dict[str, int]:
    """Where each column stands. A unit in brackets, as in `Start (s)`, is no part of a name."""
    keys = [match_key(cell).removesuffix("(s)").removesuffix("[s]").removesuffix("(seconds)") for cell in header]
    places = {}
    for column, aliases in columns.items():
        if key := next((key for key in map(match_key, (column, *aliases)) if key in keys), None):
            if keys.count(key) > 1:
                raise DataError(f"{where}: two columns are named {header[keys.index(key)]}; rename one")
            places[column] = keys.index(key)
    return places


def _records(
    name: str, grid: _Grid, header: list[str], places: dict[str, int], columns: Columns, delimiter: str
) -> Iterator[Record]:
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
        yield Record(f"{name} {number}", {**dict.fromkeys(columns, ""), **cells}, delimiter == ";")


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
        with zipfile.ZipFile(path) as packed:
            if sum(member.file_size for member in packed.infolist()) > MAX_TABLE_BYTES:
                raise DataError(f"{path}: over the limit of {MAX_TABLE_BYTES:,} bytes when unpacked")
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, OSError, LookupError, ValueError, SyntaxError) as error:
        raise DataError(f"{path}: cannot be read as a workbook: {getattr(error, 'strerror', None) or error}") from error
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs record a wrong size, which would cut the sheet short.
        rows = ([as_text(value) for value in row] for row in sheet.iter_rows(values_only=True))
        yield f"{path}, sheet {sheet.title}, row", enumerate(rows, 1), ""


def _from_jsonl(path: Path, columns: Columns, required: Collection[str]) -> Iterator[Record]:
    for number, line in enumerate(io.StringIO(read_text(path, MAX_TABLE_BYTES), newline=None), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        try:
            names, values = zip(*json.loads(line).items(), strict=True)
        except (ValueError, AttributeError, RecursionError) as error:
            raise DataError(f"{where}: not a JSON object with keys and values") from error
        places = _places(names, columns, where)
        if not places.keys() >= set(required):
            raise _no_header(where, required, names)
        yield Record(where, {column: as_text(values[places[column]]) if column in places else "" for column in columns})


def as_text(value: object) -> str:
    """A typed cell, as it would stand in a CSV file."""
    if value is None or value != value:  # pandas stores nothing as NaN
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
