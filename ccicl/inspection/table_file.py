"""Guards the file of verdicts: one run at a time, and no user's corrections are replaced."""

import hashlib
from contextlib import AbstractContextManager
from pathlib import Path

from ccicl.inspection.pages.sheet import check_sheet
from ccicl_core.cache import file_hash
from ccicl_core.errors import DataError
from ccicl_core.files import locked, write_whole


def locked_table(table: Path) -> AbstractContextManager[None]:
    """A .csv and a .jsonl of one name share their sheet and log, and so their lock."""
    return locked(table.with_name(f".{table.stem}.lock"), what=table)


def refuse_edited(table: Path) -> None:
    record = _record_of(table)
    known = check_sheet(table) + (record.read_text(errors="replace") if record.exists() else "")
    if table.exists() and table.stat().st_size and file_hash(table) not in known:
        raise DataError(f"{table}: has been edited, so it stays; choose another --out, or delete it")


def replace_table(table: Path, content: bytes) -> None:
    """The record holds both digests before the file changes, so that a stop at any point leaves it known."""
    refuse_edited(table)
    digests = [hashlib.sha256(content).hexdigest(), *([file_hash(table)] if table.exists() else [])]
    write_whole(_record_of(table), " ".join(digests).encode())
    write_whole(table, content)


def _record_of(table: Path) -> Path:
    return table.with_name(f".{table.name}.written")
