"""Verdicts as CSV or JSONL."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ccicl.inspection.verdicts import COLUMNS
from ccicl_core.errors import DataError
from ccicl_core.files import as_csv, as_jsonl, check_writable

FORMATS = (COLUMNS[:4], COLUMNS[:9], COLUMNS)  # Each release has added columns.
_FORMULA = ("=", "+", "-", "@")


def check_out(out: Path, formats: Sequence[list[str]] = FORMATS) -> list[str]:
    """Only earlier verdicts may be there. It gives their columns."""
    if out.suffix.lower() not in (".csv", ".jsonl"):
        raise DataError(f"{out}: the verdicts go into a .csv or a .jsonl file")
    check_writable(out)
    columns = _columns_of(out) if out.is_file() else None if out.exists() else []
    if columns not in ([], *formats):
        raise DataError(f"{out}: not earlier verdicts, so it stays; choose another --out")
    return columns or COLUMNS


def _columns_of(file: Path) -> list[str] | None:
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        first = lines.readline(100_000).strip()
    try:
        return list(json.loads(first)) if first.startswith("{") else first.split(",") if first else []
    except ValueError:
        return None


def is_jsonl(out: Path) -> bool:
    return out.suffix.lower() == ".jsonl"


def answers_beside(out: Path) -> Path:
    """Where a model's replies go, with the pictures that it is sent."""
    return out.with_name(f"{out.stem}-answers")


def as_table(
    verdicts: Iterable[Mapping[str, Any]], out: Path, columns: Sequence[str] = COLUMNS, *, has_head: bool = True
) -> bytes:
    lines = [{name: line[name] for name in columns} for line in verdicts]
    return as_jsonl(lines) if is_jsonl(out) else as_csv_lines(lines, columns if has_head else ())


def as_csv_lines(lines: Iterable[Mapping[str, Any]], head: Sequence[str] = ()) -> bytes:
    rows = ([_as_cell(*pair) for pair in line.items()] for line in lines)
    return as_csv([*([head] if head else []), *rows]).encode(errors="surrogateescape")


def _as_cell(column: str, value: Any) -> str:
    """In a form that no spreadsheet takes for a formula. A path still leads to its file."""
    if column == "score":
        return f"{value:.4f}"
    if column in ("box", "regions") and value:
        return " ".join(map(str, value)) if column == "box" else json.dumps(value)
    text = value or ""
    guard = "./" if column in ("path", "closest") else "'"
    return guard + text if text.lstrip().startswith(_FORMULA) else text
