"""A report's folder. Only what an earlier report wrote there, and nobody has edited, is replaced or removed."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ccicl_core.cache import file_hash
from ccicl_core.errors import DataError
from ccicl_core.files import write_whole
from ccicl_core.terminal import say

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


def earlier_files(out: Path) -> dict[str, bool]:
    """Each with whether it has been edited since."""
    if out.exists() and not out.is_dir():
        raise DataError(f"{out}: not a folder; choose another --out")

    def is_edited(name: str) -> bool:
        if "hashes" in listing:
            return file_hash(out / name) not in listing["hashes"]
        return (out / name).stat().st_mtime > (out / LISTING).stat().st_mtime

    try:
        listing = json.loads((out / LISTING).read_bytes())
        return {name: is_edited(name) for name in listing["files"] if _OURS.fullmatch(name) and (out / name).exists()}
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def write_files(out: Path, files: Mapping[str, Iterable[bytes]]) -> dict[str, Path]:
    """Gives where each went. One that the user has edited stays, and the new one goes beside it."""
    earlier, places = earlier_files(out), {name: name for name in files}
    for name in files:
        while earlier.get(places[name]):
            places[name] = "-new.".join(places[name].split("."))
        if places[name] != name:
            say(f"Warning: {out / name} has been edited, so it stays. The new one is {out / places[name]}.")
    contents = {places[name]: b"".join(parts) for name, parts in files.items()}
    if foreign := [name for name in contents if name not in earlier and os.path.lexists(out / name)]:
        raise DataError(f"{out / foreign[0]}: not from an earlier report, so it stays; choose another --out")
    untouched = [name for name, is_edited in earlier.items() if not is_edited]
    hashes = [hashlib.sha256(content).hexdigest() for content in contents.values()]
    hashes += [file_hash(out / name) for name in untouched]
    listing = {"format": LISTING_FORMAT, "files": sorted({*earlier, *contents}), "hashes": sorted(set(hashes))}
    write_whole(out / LISTING, json.dumps(listing).encode())  # first, so that a kill leaves no file that looks foreign
    for name, content in contents.items():
        write_whole(out / name, content)
    for name in untouched - contents.keys():
        (out / name).unlink()
    return {name: out / place for name, place in places.items()}
