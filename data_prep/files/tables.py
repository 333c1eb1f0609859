"""Reads a table (CSV, TSV, xlsx or JSONL) as people save it."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from ccicl_core.errors import DataError
from data_prep.files.text import match_key, read_text
from data_prep.files.workbook import read_sheets
from data_prep.problems import InputReport

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
MAX_TABLE_BYTES = 500_000_000
HEADER_WITHIN = 50  # rows; those above the header are taken for a title
DELIMITERS = ",;\t|"
_END = "\uffff"  # a last line of our own, which an open quote would swallow
_UNIT = re.compile(r"[(\[](s|secs?|seconds|(h+:)?m+:ss)[)\]]$")  # as in `Start (s)`
_OTHER_SPREADSHEETS = (".xls", ".ods", ".numbers")

Columns = Mapping[str, Sequence[str]]  # each column's name, and other names for it
_Grid = Iterator[tuple[int, list[str]]]  # numbered rows
_Implied = Callable[[list[str]], list[str] | None]


@dataclass(frozen=True)
class TableRow:
    where: str  # the file and line
    cells: dict[str, str]  # by column; empty where the table has nothing
    unread: tuple[str, ...]  # the names of the other columns
    decimal_comma: bool = False  # Semicolons part the cells, as in the countries that write 1,5.


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (*SUFFIXES, *_OTHER_SPREADSHEETS, ".txt")


def header_with(path: Path, column: str, aliases: Sequence[str] = (), implied: _Implied | None = None) -> list[str]:
    """The names of a table's columns. Empty if it lacks this one, or cannot be read."""
    with suppress(DataError), closing(read_table(path, {column: aliases}, [column], InputReport(), implied)) as rows:
        for row in rows:
            return [column, *row.unread]
    return []


def read_table(
    path: Path, columns: Columns, required: Collection[str], report: InputReport, implied: _Implied | None = None
) -> Generator[TableRow]:
    """Of a workbook, every sheet that has the required columns is read.

    `implied` gives the header that a first row stands under, for a format that has none.
    """
    suffix = path.suffix.lower()
    if suffix in _OTHER_SPREADSHEETS:
        raise DataError(f"{path}: this kind of spreadsheet cannot be read; save it as .xlsx or .csv")
    if suffix == ".jsonl":
        yield from _from_jsonl(path, columns, required, report)
        return
    widest: list[str] = []
    found = False
    for name, grid, delimiter in _sheets(path) if suffix == ".xlsx" else _readings(path, report):
        for number, row in islice(grid, HEADER_WITHIN):
            header = (implied and implied(row)) or row
            if places := places_of(header, columns, required, f"{name} {number}"):
                yield from _records(
                    name, chain([] if header is row else [(number, row)], grid), header, places, columns, delimiter
                )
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


def places_of(header: Sequence[str], columns: Columns, required: Collection[str], where: str) -> dict[str, int]:
    """Where each column stands, or nothing if this is not the header. A column's own name beats its other names."""
    keys = [_UNIT.sub("", match_key(cell)) for cell in header]

    def named(*names: str) -> list[int]:
        wanted = set(map(match_key, names))
        return [place for place, key in enumerate(keys) if key in wanted]

    def of(column: str, *aliases: str) -> list[int]:
        longer = (f"{name} {end}" for end in ("name", "id") for name in (column, *aliases) if column in required)
        return named(column) or named(*aliases) or next(filter(None, map(named, longer)), [])

    found = {column: places for column, aliases in columns.items() if (places := of(column, *aliases))}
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


def _readings(path: Path, report: InputReport) -> Iterator[tuple[str, _Grid, str]]:
    """The file as each delimiter would part it."""
    text = read_text(path, MAX_TABLE_BYTES, report)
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
    for title, rows in read_sheets(path):
        yield f"{path}, sheet {title}, row", ((number, list(map(as_text, row))) for number, row in rows.items()), ""


def _from_jsonl(path: Path, columns: Columns, required: Collection[str], report: InputReport) -> Iterator[TableRow]:
    header: tuple[str, ...] = ()
    for number, line in enumerate(io.StringIO(read_text(path, MAX_TABLE_BYTES, report), newline=None), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        try:
            names, values = zip(*json.loads(line).items(), strict=True)
        except (ValueError, AttributeError, RecursionError) as error:
            raise DataError(f"{where}: not a JSON object with keys and values") from error
        if names != header:  # Most lines have the keys of the one before.
            if not (places := places_of(names, columns, required, where)):
                raise _no_header(where, required, names)
            header, unread = names, _unread(names, places)
        cells = {column: as_text(values[places[column]]) if column in places else "" for column in columns}
        yield TableRow(where, cells, unread)


def as_text(value: object) -> str:
    """A typed cell, as it would stand in a CSV file."""
    if value is None or value != value:  # pandas stores nothing as NaN
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
