"""A report's folder. Only what an earlier report wrote there is replaced or removed."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ccicl_core.errors import DataError
from ccicl_core.files import write_whole

PAGE = "report.html"
LISTING = ".report.json"
LISTING_FORMAT = 1
_OURS = re.compile(r"(tables/|figures/)?\w[\w-]*\.\w+")


class FileNames:
    """Makes names of titles, and never the same one twice."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def of(self, title: str) -> str:
        name = stem = re.sub(r"[^a-z0-9]+", "-", title.lower())[:100].strip("-") or "unnamed"
        number = 1
        while name in self._taken:
            name = f"{stem}-{(number := number + 1)}"
        self._taken.add(name)
        return name


def earlier_files(out: Path) -> set[str]:
    if out.exists() and not out.is_dir():
        raise DataError(f"{out}: not a folder; choose another --out")
    try:
        return {name for name in json.loads((out / LISTING).read_bytes())["files"] if _OURS.fullmatch(name)}
    except (OSError, ValueError, LookupError, TypeError):
        return set()


def write_files(out: Path, files: Mapping[str, Iterable[bytes]]) -> None:
    earlier = earlier_files(out)
    if foreign := [name for name in files if name not in earlier and os.path.lexists(out / name)]:
        raise DataError(f"{out / foreign[0]}: not from an earlier report, so it stays; choose another --out")
    _list(out, {*earlier, *files})  # first, so that a kill leaves no file that looks foreign
    for name, parts in files.items():
        write_whole(out / name, b"".join(parts))
    for name in earlier - files.keys():
        (out / name).unlink(missing_ok=True)
    _list(out, files)


def _list(out: Path, names: Iterable[str]) -> None:
    write_whole(out / LISTING, json.dumps({"format": LISTING_FORMAT, "files": sorted(names)}).encode())
