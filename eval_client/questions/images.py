"""Reads the rows' image files."""

import functools
import hashlib
import mimetypes
import os

REMEMBERED = 8192
_hashes: dict[int, bytes] = {}


def read_image(path: str) -> tuple[bytes, str]:
    """Its content and its SHA-256. An image returns in many rows, and is hashed again only if it was written to."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - a Path costs more than the reading
        content, stat = file.readall(), os.fstat(file.fileno())
    state = hash((path, stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    if not (digest := _hashes.get(state)):
        if len(_hashes) >= REMEMBERED:
            _hashes.clear()
        digest = _hashes[state] = hashlib.sha256(content).digest()
    return content, digest.hex()


def media_type(path: str) -> str:
    return _type_of(path.rpartition(".")[2]) if "." in path else ""


@functools.lru_cache(maxsize=64)
def _type_of(extension: str) -> str:
    return mimetypes.guess_type(f"image.{extension}")[0] or ""
