"""A JSONL file that is only appended to, and survives a kill or a full disk in the middle of a line."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Generic, TypeVar

from jsonlines import InvalidLineError
from pydantic import BaseModel, ValidationError

from ccicl_core.errors import EvalError
from ccicl_core.files import as_jsonl, read_jsonl, replacing, write_jsonl
from ccicl_core.formats import known_format, why_unreadable

FORMAT = 1
_BINARY = getattr(os, "O_BINARY", 0)  # Windows would change the line breaks.


class LogRecord(BaseModel):
    format: Annotated[int, known_format(FORMAT)] = FORMAT


R = TypeVar("R", bound=LogRecord)


class Journal(Generic[R]):
    """Only the holder of the folder's lock may write. A reader needs no lock, and passes over a line in progress."""

    def __init__(self, path: Path, kind: type[R], noun: str) -> None:
        self.path = path
        self._kind = kind
        self._noun = noun
        self._size = 0  # of the whole lines
        self._needs_newline = False
        self._descriptor: int | None = None

    def read(self) -> Iterator[R]:
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            try:
                yield from read_jsonl(self._measured(file), self._kind)
            except InvalidLineError as error:
                problem = why_unreadable(
                    error.__cause__ or error, f"not {self._noun}", "Remove it, or choose another --out."
                )
                raise EvalError(f"{self.path}, line {error.lineno}: {problem}") from error

    def _measured(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        for line in lines:
            if not line.endswith(b"\n") and self._is_torn(line):
                return
            self._size += len(line)
            self._needs_newline = not line.endswith(b"\n")
            yield line

    def _is_torn(self, line: bytes) -> bool:
        """Whether it is the start of one of our lines. After a power cut, a file can end in zeros."""
        try:
            self._kind.model_validate_json(line)
        except ValidationError:
            return b'{"format":'.startswith(line.rstrip(b"\0")[:10])
        return False

    def open(self) -> None:
        """Call this after reading to the end. It drops a torn last line."""
        self._descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | _BINARY, 0o666)
        if os.fstat(self._descriptor).st_size > self._size:
            os.ftruncate(self._descriptor, self._size)
        if self._needs_newline:
            self._write(b"\n")

    def append(self, record: R) -> None:
        self._write(as_jsonl([record], keep_none=True))

    def write_whole(self, records: Iterable[R]) -> None:
        """Replaces the file in one step."""
        try:
            with replacing(self.path, sync=True) as file:
                write_jsonl(file, records)
        except OSError as error:
            raise EvalError(f"{self.path}: cannot write: {error.strerror}") from error

    def sync(self) -> None:
        if self._descriptor is not None:
            os.fsync(self._descriptor)

    def close(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                self.sync()
            os.close(self._descriptor)
            self._descriptor = None

    def _write(self, content: bytes) -> None:
        if self._descriptor is None:
            raise EvalError(f"{self.path}: is not open for writing")
        try:
            while content:
                content = content[os.write(self._descriptor, content) :]
        except OSError as error:
            self.close()  # A line that was cut off must stay the last.
            raise EvalError(f"{self.path}: cannot write: {error.strerror}") from error
