"""Guards the file of verdicts: one run at a time, and no user's corrections are replaced."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from ccicl.inspection.outputs.sheet import check_sheet
from ccicl.inspection.outputs.table import check_out
from ccicl_core.cache import file_hash
from ccicl_core.errors import DataError
from ccicl_core.files import locked, write_whole
from ccicl_core.terminal import say


def locked_table(table: Path) -> AbstractContextManager[None]:
    """A .csv and a .jsonl of one name share their sheet and log, and so their lock."""
    return locked(table.with_name(f".{table.stem}.lock"), what=table)


@contextmanager
def replaceable(table: Path) -> Iterator[None]:
    """Refuses now what `replace_table` would refuse after all the work, and holds the lock."""
    check_out(table)
    check_sheet(table)
    if table.exists() and watch_record(table).exists():
        raise DataError(f"{table}: is the record of a --watch, so it stays; choose another --out")
    with locked_table(table):
        _refuse_edited(table)
        yield


def _refuse_edited(table: Path) -> None:
    if (known := _digests(table)) and table.exists() and table.stat().st_size and file_hash(table) not in known:
        raise DataError(f"{table}: has been edited, so it stays; choose another --out, or delete it")


def replace_table(table: Path, content: bytes) -> None:
    """The record holds both digests before the file changes, so that a stop at any point leaves it known."""
    _refuse_edited(table)
    earlier = [file_hash(table)] if table.exists() else []
    if earlier and not _digests(table):
        write_whole(copy := table.with_stem(f"{table.stem}-{earlier[0][:8]}"), table.read_bytes())
        say(f"Nothing shows whether {table} was edited, so it is kept as {copy}")
    write_whole(_record_of(table), " ".join([hashlib.sha256(content).hexdigest(), *earlier]).encode())
    write_whole(table, content)


def _digests(table: Path) -> str:
    """A text that holds those of the verdicts as they were written."""
    return record.read_text(errors="replace") if (record := _record_of(table)).exists() else ""


def _record_of(table: Path) -> Path:
    return table.with_name(f".{table.name}.written")


def watch_record(table: Path) -> Path:
    """It tells `--watch` which state of a file each verdict is about."""
    return table.with_name(f".{table.name}.watched")
