"""Turns a source folder, in any layout that is known, into samples."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rich.progress import track

from data_prep import elpv, folders
from data_prep.errors import DataError, bullets
from data_prep.media import image_digest
from data_prep.samples import Sample, Warn
from data_prep.spec import Spec
from data_prep.terminal import console


def read_samples(root: Path, spec: Spec, warn: Warn) -> list[Sample]:
    if not root.is_dir():
        raise DataError(f"{root}: {'not a folder' if root.exists() else 'no such folder'}. {spec.source}".strip())
    listing = elpv.list_images(root) if elpv.has_layout(root) else folders.list_images(root, spec, warn)
    found = [
        (path, name, sub.name, tier)
        for name, category in spec.categories.items()
        for tier, sub in category.subcategories()
        for path in listing.get((name, sub.name), [])
    ]
    digests = for_each_image([path for path, *_ in found], image_digest, "Reading images")
    return [
        Sample(path, category, subcategory, tier, digest, _group(path, spec.group, warn) or digest)
        for (path, category, subcategory, tier), digest in zip(found, digests, strict=True)
    ]


def for_each_image(paths: Sequence[Path], work: Callable[[Path], str], description: str) -> list[str]:
    """Do `work` on all cores, and name every file that fails in one error."""

    def attempt(path: Path) -> str | DataError:
        try:
            return work(path)
        except DataError as error:
            return error

    pool = ThreadPoolExecutor()
    try:
        outcomes = list(track(pool.map(attempt, paths), description, len(paths), console=console))
    finally:
        pool.shutdown(cancel_futures=True)
    if problems := sorted(str(outcome) for outcome in outcomes if isinstance(outcome, DataError)):
        raise DataError(bullets("these images cannot be used; mend or move them:", problems))
    return [outcome for outcome in outcomes if isinstance(outcome, str)]


def _group(path: Path, pattern: re.Pattern[str] | None, warn: Warn) -> str | None:
    if pattern is None:
        return None
    if match := pattern.search(path.name):
        return match[1 if pattern.groups else 0]
    warn(f"{path}: the group pattern does not match its name, so it is a group of its own")
    return None
