"""Writes files so that none is left half written, and keeps two runs out of one folder."""

import csv
import functools
import io
import json
import os
import platform
import re
import shutil
import stat
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, cast

import jsonlines
import psutil
from filelock import FileLock, Timeout
from pydantic import BaseModel

from ccicl_core.errors import CciclError, DataError
from ccicl_core.formats import M

_MACHINE = f"{zlib.crc32(platform.node().encode()):x}"  # Another machine's run may be writing to a shared folder.
_PARTIAL = re.compile(rf"\.{_MACHINE}-(\d{{1,9}})-\d+\.partial(-journal)?$")
LOCK_MODE = 0o666  # A lock file stays, and another account must be able to take it too.
_INNER_FORMULA = re.compile(r'([;\t\r\n])([ "]*[=+@-])')


@contextmanager
def replacing(path: Path, *, sync: bool = False) -> Iterator[IO[bytes]]:
    """The file gets its name only once it is whole. With `sync` that holds after a power cut too, at some cost."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{_MACHINE}-{os.getpid()}-{threading.get_native_id()}.partial")
    try:
        with partial.open("wb") as file:
            with suppress(OSError):  # A new file has no permissions to keep.
                shutil.copymode(path, partial)
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if sync:
        with suppress(OSError), ExitStack() as stack:  # Windows and some network drives cannot sync a folder.
            stack.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
            os.fsync(folder)
    _sweep(path.parent.absolute())


@functools.cache
def _sweep(folder: Path) -> None:
    """Removes what killed runs left half written there. A journal of SQLite's may lie beside such a file."""
    for path in folder.glob(".*.partial*"):
        if (found := _PARTIAL.search(path.name)) and not psutil.pid_exists(int(found[1])):
            with suppress(OSError):
                path.unlink()


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_if_other(path: Path, content: bytes) -> None:
    """For a file that is named after its content, and may be there already, whole or damaged."""
    if not (path.is_file() and path.read_bytes() == content):
        write_whole(path, content)


def with_slashes(path: str | Path) -> str:
    """As it was typed, but the same on every system."""
    return os.fspath(path).replace(os.sep, "/")


def discreet(path: Path, top: Path) -> Path:
    """For a file that may be shared: the path from the working folder, or else from the name of the folder `top` on."""
    whole = Path(os.path.abspath(path))  # noqa: PTH100 - Links stay as they are.
    starts = [Path.cwd(), Path(os.path.abspath(top)).parent, whole.parent.parent]  # noqa: PTH100
    return whole.relative_to(next(filter(whole.is_relative_to, starts)))


def check_plain_file(path: Path, max_bytes: int) -> None:
    """Reading a pipe or a device might never end."""
    try:
        state = path.stat()
    except OSError as error:
        raise DataError(f"{path}: cannot be read: {error.strerror}") from error
    if not stat.S_ISREG(state.st_mode):
        raise DataError(f"{path}: not a plain file")
    if state.st_size > max_bytes:
        raise DataError(f"{path}: over the limit of {max_bytes:,} bytes")


def write_new(path: Path, content: bytes) -> None:
    """For a file that the user goes on to edit, and that must therefore never be replaced."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError as error:
        raise DataError(f"{path}: is there already, and stays; choose another --out") from error


@contextmanager
def locked(
    file: Path, raises: type[CciclError] = DataError, what: Path | None = None, flag: str = "--out"
) -> Iterator[None]:
    """Refuses at once if another run holds the lock on `what`, by default this file's folder."""
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(file, mode=LOCK_MODE, blocking=False):
            yield
    except Timeout as error:
        raise raises(f"{what or file.parent}: another run is using it; wait, or choose another {flag}") from error


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    """A spreadsheet that splits at semicolons or tabs heeds only the first cell's quotes.

    In the other cells, what it would then take for the start of a formula gets an apostrophe.
    """
    text = io.StringIO()
    for first, *others in rows:
        writer = csv.writer(text, quoting=csv.QUOTE_ALL if re.search("[;\t]", str(first)) else csv.QUOTE_MINIMAL)
        safe = (_INNER_FORMULA.sub(r"\1'\2", cell) if isinstance(cell, str) else cell for cell in others)
        writer.writerow([first, *safe])
    return text.getvalue()


def write_jsonl(file: IO[bytes], values: Iterable[object], *, keep_none: bool = False) -> None:
    """A pydantic model's fields that are None are left out, unless `keep_none`."""

    def dumps(value: object) -> str:
        return value.model_dump_json(exclude_none=not keep_none) if isinstance(value, BaseModel) else json.dumps(value)

    jsonlines.Writer(file, dumps=dumps).write_all(values)


def as_jsonl(values: Iterable[object], *, keep_none: bool = False) -> bytes:
    write_jsonl(content := io.BytesIO(), values, keep_none=keep_none)
    return content.getvalue()


def read_jsonl(lines: Iterable[bytes], kind: type[M]) -> Iterator[M]:
    """Raises jsonlines.InvalidLineError, whose cause says what is wrong with the line."""
    return cast(Iterator[M], jsonlines.Reader(lines, loads=kind.model_validate_json).iter(skip_empty=True))


def check_writable(out: Path, flag: str = "--out") -> None:
    folder = next(filter(Path.exists, out.absolute().parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise DataError(f"{out}: {folder} is not a folder that you can write to; choose another {flag}")
