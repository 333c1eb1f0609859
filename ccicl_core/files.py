"""Writes files so that none is left half written, and keeps two runs out of one folder."""

import csv
import io
import json
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import jsonlines
from filelock import FileLock, Timeout
from pydantic import BaseModel

from ccicl_core.errors import CciclError, DataError
from ccicl_core.formats import M


@contextmanager
def replacing(path: Path, *, sync: bool = False) -> Iterator[IO[bytes]]:
    """The file gets its name only once it is whole. With `sync` that holds after a power cut too, at some cost."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{threading.get_native_id()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_new(path: Path, content: bytes) -> None:
    """For a file that the user goes on to edit, and that must therefore never be replaced."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError as error:
        raise DataError(f"{path}: is there already, and stays; choose another --out") from error


@contextmanager
def locked(file: Path, raises: type[CciclError] = DataError) -> Iterator[None]:
    """Refuses at once if another run holds the lock on this file's folder."""
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(file, blocking=False):
            yield
    except Timeout as error:
        raise raises(f"{file.parent}: another run is using it; wait, or choose another --out") from error


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    csv.writer(text := io.StringIO()).writerows(rows)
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
