"""Finds the images that a spec names in a tree of <category>/<sub-category>/."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from data_prep.errors import DataError, bullets
from data_prep.media import SUFFIXES
from data_prep.samples import Warn
from data_prep.spec import Category, Spec, match_key

Listing = dict[tuple[str, str], list[Path]]  # by category and sub-category
_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx"})


def list_images(root: Path, spec: Spec, warn: Warn) -> Listing:
    """A missing folder is an error, except where the spec gives counts: those data sets often come in parts."""
    listing: Listing = {}
    problems: list[str] = []
    used: list[Path] = []
    absent: list[str] = []
    lacking: list[str] = []
    for name, category in spec.categories.items():
        report = warn if category.counted else problems.append
        folders = _matches(root, (name, *category.aliases))
        if not folders:
            (absent if category.counted else lacking).append(name)
        for whole in folders:
            used.append(whole)
            folder = _labelled_part(whole, category)
            if folder != whole and not category.counted:
                _warn_of_unnamed(whole, [folder], warn)
            named: list[Path] = []
            for _, sub in category.subcategories():
                matches = _matches(folder, (sub.name, *sub.aliases))
                named += matches
                images = [image for match in matches for image in _images(match, warn)]
                if not matches:
                    report(f"{folder}: no folder for the sub-category '{sub.name}'; {_contents(folder)}")
                elif not images:
                    report(f"{matches[0]}: holds no images ({' '.join(sorted(SUFFIXES))})")
                listing.setdefault((name, sub.name), []).extend(images)
            _warn_of_unnamed(folder, named, warn)
    for names, report in ((absent, warn), (lacking, problems.append)):
        if names:
            report(f"{root}: no folder for the categories {', '.join(names)}; {_contents(root)}")
    if problems:
        raise DataError(bullets(f"{root} does not fit the spec '{spec.name}':", problems))
    _warn_of_unnamed(root, used, warn)
    return listing


def _entries(folder: Path) -> list[Path]:
    entries = (path for path in folder.iterdir() if not path.name.startswith(".") and path.name.lower() not in _LITTER)
    return sorted(entries, key=lambda path: path.name)


def _contents(folder: Path) -> str:
    return f"found {', '.join(path.name for path in _entries(folder) if path.is_dir()) or 'no folders'}"


def _matches(parent: Path, names: Iterable[str]) -> list[Path]:
    """The folders under `parent` with one of these names. A name may have several levels, as in `CT/lung`."""
    matches = set()
    for name in names:
        found = [parent]
        for key in match_key(name).split("/"):
            found = [path for up in found for path in _entries(up) if match_key(path.name) == key and path.is_dir()]
        matches.update(found)
    return sorted(matches)


def _labelled_part(folder: Path, category: Category) -> Path:
    """MVTec AD keeps its labelled images in <category>/test/, beside train/ and ground_truth/."""
    direct = any(_matches(folder, (sub.name, *sub.aliases)) for _, sub in category.subcategories())
    return folder if direct else next(iter(_matches(folder, ["test"])), folder)


def _images(folder: Path, warn: Warn, above: tuple[str, ...] = ()) -> Iterator[Path]:
    if (real := os.path.realpath(folder)) in above:  # a link back up the tree
        return
    for path in _entries(folder):
        if path.is_dir():
            yield from _images(path, warn, (*above, real))
        elif path.suffix.lower() in SUFFIXES:
            yield path
        else:
            warn(f"{path}: left out, because its extension is not that of a supported image")


def _warn_of_unnamed(folder: Path, named: list[Path], warn: Warn) -> None:
    unnamed = [path for path in _entries(folder) if not any(match.is_relative_to(path) for match in named)]
    if names := [path.name for path in unnamed if path.is_dir()]:
        warn(f"{folder}: left out {', '.join(names)}, which the spec does not name")
    if loose := [path for path in unnamed if path.suffix.lower() in SUFFIXES]:
        warn(
            f"{folder}: left out {len(loose):,} image(s) that are in no sub-category's folder, such as {loose[0].name}"
        )
