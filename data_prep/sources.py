"""Turns a source folder, in any layout that is known, into samples."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from rich.progress import track

from data_prep import elpv, folders
from data_prep.errors import DataError, bullets
from data_prep.media import inspect
from data_prep.samples import Sample, Warn, grouped
from data_prep.spec import Spec
from data_prep.terminal import console

T = TypeVar("T")


def read_samples(root: Path, spec: Spec, warn: Warn) -> list[Sample]:
    if not root.is_dir():
        raise DataError(f"{root}: {'not a folder' if root.exists() else 'no such folder'}. {spec.source}".strip())
    listing = elpv.list_images(root, spec) if elpv.has_layout(root) else folders.list_images(root, spec, warn)
    found = [
        (path, name, sub.name, tier)
        for name, category in spec.categories.items()
        for tier, sub in category.subcategories()
        for path in listing.get((name, sub.name), [])
    ]
    paths = [path for path, *_ in found]
    inspected = dict(zip(paths, for_each_image(paths, inspect, "Reading images"), strict=True))
    for loss, affected in grouped(paths, lambda path: inspected[path].loss).items():
        if loss:
            warn(f"{len(affected):,} image(s), such as {affected[0]}, {loss}")
    samples = []
    for path, category, subcategory, tier in found:
        digest = inspected[path].digest
        samples.append(Sample(path, category, subcategory, tier, digest, _group(path, spec.group, warn) or digest))
    return samples


def for_each_image(paths: Sequence[Path], work: Callable[[Path], T], description: str) -> list[T]:
    """Do `work` on all cores, and name every file that fails in one error."""

    def attempt(path: Path) -> T | DataError:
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
    return [outcome for outcome in outcomes if not isinstance(outcome, DataError)]


def _group(path: Path, pattern: re.Pattern[str] | None, warn: Warn) -> str | None:
    if pattern is None:
        return None
    if (match := pattern.search(path.name)) and (group := match[1 if pattern.groups else 0]):
        return group
    warn(f"{path}: the group pattern does not match its name, so it is a group of its own")
    return None
