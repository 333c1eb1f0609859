"""Writes a data folder, so that a failed build leaves the last good one and nobody's own files are replaced."""

import hashlib
import json
import os
import posixpath
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from data_prep.cache import write_whole
from data_prep.errors import DataError
from data_prep.parallel import for_each
from data_prep.report import Report
from data_prep.rows import MANIFEST, ROW_FORMAT

T = TypeVar("T")
MEDIA = "media"
SOURCES = "sources.jsonl"


def media_path(out: str | Path, name: str) -> str:
    """It starts with --out as that was typed, so that stock swift finds it."""
    return posixpath.join(os.fspath(out), MEDIA, name)


def refuse_foreign_files(out: Path, inputs: Iterable[str | Path | None]) -> None:
    """Only what an earlier build wrote may be replaced, and not even that if it has been edited into an input."""
    if any(table and Path(table).resolve() == (out / SOURCES).resolve() for table in inputs):
        raise DataError(f"{out / SOURCES}: this build would replace it; copy it elsewhere, and name the copy")
    if out.exists() and not out.is_dir():
        raise DataError(f"{out}: not a folder; choose another --out")
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        ours = {MANIFEST, *manifest["hashes"]} if manifest["format"] == ROW_FORMAT else set()
    except (OSError, ValueError, LookupError, TypeError):
        ours = set()
    for name in (MANIFEST, "train.jsonl", "test.jsonl", SOURCES):
        if name not in ours and os.path.lexists(out / name):
            raise DataError(
                f"{out / name}: not from a build that this release knows, so it stays; choose another --out"
            )


def refuse_source_folders(out: Path, folders: Iterable[Path]) -> None:
    """The next build would take this one's media for source images."""
    media = (out / MEDIA).resolve()
    if any(media.is_relative_to(folder.resolve()) for folder in folders):
        raise DataError(f"{out}: lies among the source images; choose another --out")


@contextmanager
def locked(out: Path) -> Iterator[None]:
    (out / MEDIA).mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", blocking=False):
            yield
    except Timeout as error:
        raise DataError(f"{out}: another build is writing there") from error


def write_media(
    out: Path, names: Mapping[T, Sequence[str]], render: Callable[[T], Sequence[bytes]], report: Report
) -> None:
    """Renders only what is not there yet. Media are named after their content, so none of an earlier build changes."""

    def is_there(name: str) -> bool:
        path = out / MEDIA / name
        return path.exists() and path.stat().st_size > 0

    def write(thing: T) -> None:
        for name, content in zip(names[thing], render(thing), strict=True):
            write_whole(out / MEDIA / name, content)

    missing = [thing for thing in names if not all(map(is_there, names[thing]))]
    for _, outcome in for_each(missing, write, "Resizing"):
        if isinstance(outcome, DataError):
            report.fail(str(outcome))
    report.stop_on_problems()


def write_rows(out: Path, files: Mapping[str, Iterable[bytes]], manifest: dict[str, Any]) -> dict[str, Any]:
    """Replaces the files together, once all are whole. Returns the manifest, with its format and their hashes."""
    staged = {name: out / f".{name}.partial" for name in (MANIFEST, *files)}
    try:
        hashes = {name: _write(staged[name], lines) for name, lines in files.items()}
        manifest = {"format": ROW_FORMAT, "hashes": hashes, **manifest}
        _write(staged[MANIFEST], [f"{json.dumps(manifest, indent=2)}\n".encode()])
        with _uninterrupted():
            for name, path in staged.items():
                path.replace(out / name)
    finally:
        for path in staged.values():
            path.unlink(missing_ok=True)
    return manifest


def _write(path: Path, lines: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    with path.open("wb") as file:
        for line in lines:
            digest.update(line)
            file.write(line)
    return digest.hexdigest()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C or a plain kill between two renames would leave one build's training rows beside another's test rows."""
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, lambda received, _: caught.append(received)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def write_new(path: Path, content: bytes) -> None:
    """For a file that the user goes on to edit."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError as error:
        raise DataError(f"{path}: is there already, and stays; choose another --out") from error
