"""The user's cache. All of it can be made again, so it may be deleted whenever no build is running."""

import functools
import hashlib
import os
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from ccicl_core.files import write_whole

VARIABLE = "CCICL_CACHE"
_CHECKSUM_BYTES = 4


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


def keep(path: Path, content: bytes) -> None:
    """With a checksum after it, for `recall`. A cache that cannot be written only costs time."""
    with suppress(OSError):
        write_whole(path, content + _checksum(path, content))


def recall(path: Path) -> bytes | None:
    """None if it is not there, is damaged, or was kept under another name."""
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[-_CHECKSUM_BYTES:] == _checksum(path, content := stored[:-_CHECKSUM_BYTES]):
            return content
    return None


def _checksum(path: Path, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(path.name.encode())).to_bytes(_CHECKSUM_BYTES)


def folder_hash(folder: Path) -> str:
    """Of the names and contents of all files below it."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return short_hash(*((path.relative_to(folder).as_posix(), file_hash(path)) for path in files))


def file_state(path: Path) -> str:
    """Differs for another file, and for this one once it has been written to."""
    stat = path.stat()
    return short_hash(stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def state_of(path: Path) -> str:
    """The same, and empty for a file that cannot be reached. Reading it will tell why."""
    with suppress(OSError):
        return file_state(path)
    return ""


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_hash(*parts: object) -> str:
    return hashlib.sha256("/".join(map(str, parts)).encode(errors="replace")).hexdigest()[:16]
