"""Walks folders, and finds the file that a table means, however its path was typed."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path, PurePath, PureWindowsPath

from data_prep import images, video
from data_prep.errors import DataError
from data_prep.text import folded

MEDIA_SUFFIXES = images.SUFFIXES | video.SUFFIXES
_LITTER = frozenset({"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"})


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return sorted((entry for entry in listing if not is_litter(entry.name)), key=lambda entry: entry.name)
    except OSError as error:
        raise DataError(f"{folder}: cannot be listed: {error.strerror}") from error


def subfolders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in entries(folder) if entry.is_dir()]


def walk(folder: Path, above: tuple[str, ...] = (), *, strict: bool = False) -> Iterator[Path]:
    """Every file below `folder`, in the order of their names. If not `strict`, locked folders are passed over."""
    if (real := os.path.realpath(folder)) in above:  # a link back up the tree
        return
    for entry in entries(folder):
        if not entry.is_dir():
            yield folder / entry.name
        elif strict or os.access(entry, os.R_OK | os.X_OK):
            yield from walk(folder / entry.name, (*above, real), strict=strict)


def name_key(path: str) -> str:
    """What a file and a table's path for it have in common at least."""
    name = PureWindowsPath(path)
    return folded(name.stem if name.suffix.lower() in MEDIA_SUFFIXES else name.name)


class Finder:
    """Finds files by the end of their path, in any letter case, with either slash, and with or without extension."""

    def __init__(self, root: Path, files: Iterable[Path] | None = None) -> None:
        self.root = root
        self._files = files

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in walk(self.root) if self._files is None else self._files:
            if path.suffix.lower() in MEDIA_SUFFIXES:
                index[folded(path.stem)].append(path)
        return index

    def find(self, text: str) -> list[Path]:
        typed = PureWindowsPath(text)
        folders = _folders(typed)
        named = self._by_name.get(name_key(text), [])
        if typed.suffix.lower() in MEDIA_SUFFIXES:
            named = [path for path in named if path.suffix.lower() == typed.suffix.lower()]
        found = [path for path in named if _ends_with(_folders(path.absolute()), folders)]
        if found or not typed.anchor:
            return found
        # A path from another machine starts elsewhere, and ends in all that lies below our root.
        below = {path: _folders(path.relative_to(self.root)) for path in named if path.is_relative_to(self.root)}
        found = [path for path in below if _ends_with(folders, below[path])]
        return sorted(found, key=lambda path: len(below[path]))[-1:]


def _folders(path: PurePath) -> list[str]:
    return [folded(part) for part in path.parent.parts if part not in (path.anchor, "..")]


def _ends_with(whole: list[str], end: list[str]) -> bool:
    return not end or whole[-len(end) :] == end
