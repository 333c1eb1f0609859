"""Finds the file that a table means, however its path was typed."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePath, PureWindowsPath

from data_prep.files.listing import MEDIA_SUFFIXES, walk
from data_prep.files.text import folded

_ByFolders = dict[tuple[str, ...], list[Path]]


def name_key(path: str) -> str:
    """What a file and a table's path for it have in common at least."""
    name = PureWindowsPath(path)
    return folded(name.stem if name.suffix.lower() in MEDIA_SUFFIXES else name.name)


class Finder:
    """Finds files by the end of their path, in any letter case, with either slash, and with or without extension."""

    def __init__(self, root: Path, files: Iterable[Path] | None = None) -> None:
        self.root = root
        self.starts: set[str] = set()  # folders of another machine that were taken for the root
        self._files = files
        self._namesakes: dict[tuple[str, str], tuple[_ByFolders, _ByFolders]] = {}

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
        key = name_key(text), typed.suffix.lower() if typed.suffix.lower() in MEDIA_SUFFIXES else ""
        if len(self._by_name.get(key[0], [])) < 2:
            by_end, below_root = self._index(*key)
        else:  # Thousands of files may be called top.png.
            by_end, below_root = self._namesakes.get(key) or self._namesakes.setdefault(key, self._index(*key))
        if folders in by_end or not typed.anchor:
            return by_end.get(folders, [])
        # A path from another machine starts elsewhere, and ends in all that lies below our root.
        for start in range(len(folders) + 1):
            if found := below_root.get(folders[start:]):
                self.starts.add("/".join((typed.drive.upper(), *folders[:start])))
                return found
        return []

    def _index(self, name: str, suffix: str) -> tuple[_ByFolders, _ByFolders]:
        by_end: _ByFolders = {}
        below_root: _ByFolders = {}
        for path in self._by_name.get(name, []):
            if suffix in ("", path.suffix.lower()):
                folders = _folders(path.absolute())
                for start in range(len(folders) + 1):
                    by_end.setdefault(folders[start:], []).append(path)
                if path.is_relative_to(self.root):
                    below_root.setdefault(_folders(path.relative_to(self.root)), []).append(path)
        return by_end, below_root


def _folders(path: PurePath) -> tuple[str, ...]:
    return tuple(folded(part) for part in path.parent.parts if part not in (path.anchor, ".."))
