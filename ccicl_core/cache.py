"""The user's cache. All of it can be made again, so it may be deleted whenever no build is running."""

import functools
import hashlib
import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

VARIABLE = "CCICL_CACHE"


def cache_folder(*parts: str) -> Path:
    folder = Path(os.environ.get(VARIABLE) or user_cache_path("ccicl"), *parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:  # A container may have no home to write to.
        folder = Path(_stand_in().name, *parts)
        folder.mkdir(parents=True, exist_ok=True)
    return folder


@functools.cache
def _stand_in() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="ccicl-")


def file_state(path: Path) -> str:
    """Differs for another file, and for this one once it has been written to."""
    stat = path.stat()
    return short_hash(stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_hash(*parts: object) -> str:
    return hashlib.sha256("/".join(map(str, parts)).encode(errors="replace")).hexdigest()[:16]
