"""Writes a data folder, so that a failed build leaves the last good one and nobody's own files are replaced."""

import hashlib
import json
import os
import posixpath
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TypeVar

from ccicl_core.cache import cache_folder, file_hash, keep, recall, short_hash
from ccicl_core.errors import DataError
from ccicl_core.files import locked, with_slashes, write_jsonl, write_whole
from ccicl_core.parallel import for_each
from data_prep.manifest import (
    JPEG_END,
    MANIFEST,
    MEDIA,
    Manifest,
    changed_since_build,
    find_manifest,
    media_hashes,
    store_media_hashes,
)
from data_prep.problems import InputReport

T = TypeVar("T")
SOURCES = "sources.jsonl"


def media_path(out: str | Path, name: str) -> str:
    """It starts with --out as that was typed, so that stock swift finds it."""
    return posixpath.join(with_slashes(out), MEDIA, name)


def remember_sources(sources: Mapping[str, Path]) -> None:
    """The folder may be shared, so the full path of each media file's source is in this user's cache alone."""
    full = {Path(media).name: str(path.absolute()) for media, path in sources.items()}
    keep(cache_folder("sources") / short_hash(sorted(full)), json.dumps(full).encode())


def recall_sources(media_names: Iterable[str]) -> dict[str, str]:
    return dict(json.loads(recall(cache_folder("sources") / short_hash(sorted(media_names))) or "{}"))


def refuse_foreign_files(out: Path, inputs: Iterable[str | Path | None]) -> None:
    """Only what an earlier build wrote may be replaced, and not even that if it has been edited into an input."""
    if any(table and Path(table).resolve() == (out / SOURCES).resolve() for table in inputs):
        raise DataError(f"{out / SOURCES}: this build would replace it; copy it elsewhere, and name the copy")
    if out.exists() and not out.is_dir():
        raise DataError(f"{out}: not a folder; choose another --out")
    manifest = find_manifest(out)
    ours = {MANIFEST, *manifest.hashes} if manifest and manifest.hashes else set()
    for name in (MANIFEST, "train.jsonl", "test.jsonl", SOURCES):
        if name not in ours and os.path.lexists(out / name):
            raise DataError(
                f"{out / name}: not from a build that this release knows, so it stays; choose another --out"
            )
        if (out / name).exists() and changed_since_build(out / name):
            raise DataError(f"{out / name}: has been edited, so it stays; move it away, or choose another --out")


def refuse_source_folders(out: Path, folders: Iterable[Path]) -> None:
    """The next build would take this one's media for source images."""
    media = (out / MEDIA).resolve()
    if any(media.is_relative_to(folder.resolve()) for folder in folders):
        raise DataError(f"{out}: lies among the source images; choose another --out")


def locked_data(out: Path) -> AbstractContextManager[None]:
    (out / MEDIA).mkdir(parents=True, exist_ok=True)
    return locked(out / ".lock")


def write_media(
    out: Path, names: Mapping[T, Sequence[str]], render: Callable[[T], Sequence[bytes]], report: InputReport
) -> None:
    """Renders only what is missing or damaged. Media are named after their sources, so no earlier build's change."""
    hashes = media_hashes(out)

    def is_whole(name: str) -> bool:
        content = path.read_bytes() if (path := out / MEDIA / name).is_file() else b""
        digest = hashlib.sha256(content).hexdigest()[:16]
        # One with no record is from a build that was killed, or from an earlier release.
        return content.endswith(JPEG_END) and hashes.setdefault(name, digest) == digest

    def write(thing: T) -> None:
        for name, content in zip(names[thing], render(thing), strict=True):
            write_whole(out / MEDIA / name, content)
            hashes[name] = hashlib.sha256(content).hexdigest()[:16]

    missing = [thing for thing in names if not all(map(is_whole, names[thing]))]
    for _, outcome in for_each(missing, write, "Samples resized"):
        if isinstance(outcome, DataError):
            report.fail(str(outcome))
    store_media_hashes(out, hashes)
    report.stop_on_problems()


def write_rows(out: Path, files: Mapping[str, Iterable[object]], manifest: Manifest) -> Manifest:
    """Replaces the files together, once all are whole. Returns the manifest with their hashes."""
    staged = {name: out / f".{name}.partial" for name in (MANIFEST, *files)}
    try:
        for name, lines in files.items():
            with staged[name].open("wb") as file:
                write_jsonl(file, lines)
        manifest = manifest.model_copy(update={"hashes": {name: file_hash(staged[name]) for name in files}})
        staged[MANIFEST].write_bytes(f"{json.dumps(manifest.as_stored(), indent=2)}\n".encode())
        refuse_foreign_files(out, ())  # One may have been edited during the build.
        with _uninterrupted():
            for name, path in staged.items():
                path.replace(out / name)
    finally:
        for path in staged.values():
            path.unlink(missing_ok=True)
    return manifest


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
