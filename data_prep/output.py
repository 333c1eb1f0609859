"""Writes a data folder, so that a failed build leaves the last good one and nobody's own files are replaced."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from filelock import FileLock, Timeout

from data_prep import media
from data_prep.errors import DataError
from data_prep.rows import MANIFEST, ROW_FORMAT
from data_prep.sources import for_each_image


def refuse_foreign_files(out: Path) -> None:
    """Only an earlier build may be replaced."""
    if out.exists() and not out.is_dir():
        raise DataError(f"{out}: not a folder; choose another --out")
    present = [name for name in (MANIFEST, "train.jsonl", "test.jsonl") if os.path.lexists(out / name)]
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        ours = manifest["format"] == ROW_FORMAT and "hashes" in manifest
    except (OSError, ValueError, LookupError, TypeError):
        ours = False
    if present and not ours:
        raise DataError(
            f"{out / present[0]}: not from a build that this release knows, so it stays; choose another --out"
        )


def refuse_source_folders(out: Path, folders: Iterable[Path]) -> None:
    """The next build would take this one's media for source images."""
    if any((out / "media").resolve().is_relative_to(folder.resolve()) for folder in folders):
        raise DataError(f"{out}: lies among the source images; choose another --out")


def write(out: Path, files: Mapping[str, bytes], images: Mapping[Path, Path], image_size: int) -> None:
    """Nothing gets its final name until it is whole, and rows only once all their images are there."""

    def write_image(source: Path) -> None:
        target = images[source]
        _stage(target, media.render(source, image_size)).replace(target)

    (out / "media").mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", blocking=False):
            if missing := [
                source for source, target in images.items() if not (target.exists() and target.stat().st_size)
            ]:
                for_each_image(missing, write_image, "Resizing images")
            staged = {name: _stage(out / name, content) for name, content in files.items()}
            for name, path in staged.items():
                path.replace(out / name)
    except Timeout as error:
        raise DataError(f"{out}: another build is writing there") from error


def _stage(target: Path, content: bytes) -> Path:
    staged = target.with_name(f".{target.name}.partial")
    staged.write_bytes(content)
    return staged
