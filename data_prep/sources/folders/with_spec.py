"""Finds what a spec names in a tree of <category>/<sub-category>/, of <sub-category>/ alone, or in MVTec's layout."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from data_prep.files.listing import MEDIA_SUFFIXES, entries, media_in, subfolders
from data_prep.files.text import match_key
from data_prep.problems import InputReport, Warn
from data_prep.sources.items import Item
from data_prep.specs.spec import Category, Spec


def named_items(root: Path, spec: Spec, report: InputReport) -> list[Item]:
    """A missing folder is a problem, except where the spec gives counts: those data sets often come in parts."""
    root, homes = _homes(root, spec)
    items: list[Item] = []
    for name, category in spec.categories.items():
        for home in homes[name]:
            items += _category_items(home, name, category, report)
    for counted, tell in ((True, report.warn), (False, report.fail)):
        if names := [
            name for name, category in spec.categories.items() if not homes[name] and category.counted == counted
        ]:
            tell(f"{root}: no folder for the categories {', '.join(names)}; {_contents(root)}")
    if root not in (used := [home for paths in homes.values() for home in paths]):
        _warn_of_unnamed(root, used, report.warn)
    return items


def _homes(root: Path, spec: Spec) -> tuple[Path, dict[str, list[Path]]]:
    """The top of the tree, which unpacking may have put in a folder or two, and each category's folders in it."""
    top = root
    for _ in range(4):
        homes = {name: _matches(top, (name, *category.aliases)) for name, category in spec.categories.items()}
        if any(homes.values()):
            return top, homes
        (first, category), *others = spec.categories.items()
        if not others and _holds_subcategories(_labelled_part(top, category), category):
            return top, {first: [top]}
        if len(inner := subfolders(top)) != 1:
            break
        top = inner[0]
    return root, {name: [] for name in spec.categories}


def _category_items(home: Path, name: str, category: Category, report: InputReport) -> Iterator[Item]:
    tell = report.warn if category.counted else report.fail
    folder = _labelled_part(home, category)
    named: list[Path] = []
    absent: list[str] = []
    for _, sub in category.subcategories():
        spellings = (sub.name, *sub.aliases)
        matches = _matches(folder, spellings)
        if not matches and folder != home and not category.counted:  # Often only train/ has the good parts.
            matches = _matches(home, [f"train/{spelling}" for spelling in spellings])
        named += matches
        paths = [path for match in matches for path in media_in(match, report.warn)]
        if not matches:
            absent.append(f"'{sub.name}'")
        elif not paths:
            tell(f"{matches[0]}: holds no images or videos ({' '.join(sorted(MEDIA_SUFFIXES))})")
        yield from (Item(path, name, sub.name) for path in paths)
    if absent:
        tell(f"{folder}: no folder for the sub-category {' or '.join(absent)}; {_contents(folder)}")
    if folder != home and not category.counted:
        _warn_of_unnamed(home, [folder, *named], report.warn)
    _warn_of_unnamed(folder, named, report.warn)


def _contents(folder: Path) -> str:
    return f"found {', '.join(path.name for path in subfolders(folder)) or 'no folders'}"


def _matches(parent: Path, names: Iterable[str]) -> list[Path]:
    """The folders under `parent` with one of these names. A name may have several levels, as in `CT/lung`."""
    matches = set()
    for name in names:
        found = [parent]
        for key in match_key(name).replace("\\", "/").split("/"):
            found = [path for up in found for path in subfolders(up) if match_key(path.name) == key]
        matches.update(found)
    return sorted(matches)


def _holds_subcategories(folder: Path, category: Category) -> bool:
    return any(_matches(folder, (sub.name, *sub.aliases)) for _, sub in category.subcategories())


def _labelled_part(folder: Path, category: Category) -> Path:
    """MVTec AD keeps its labelled images in <category>/test/, beside train/ and ground_truth/."""
    return folder if _holds_subcategories(folder, category) else next(iter(_matches(folder, ["test"])), folder)


def _warn_of_unnamed(folder: Path, named: list[Path], warn: Warn) -> None:
    leading = {match.relative_to(folder).parts[0] for match in named if folder in match.parents}
    unnamed = [entry for entry in entries(folder) if entry.name not in leading]
    if names := [entry.name for entry in unnamed if entry.is_dir()]:
        warn(f"{folder}: left out folders that the spec does not name: {', '.join(names)}")
    if loose := [entry.name for entry in unnamed if Path(entry.name).suffix.lower() in MEDIA_SUFFIXES]:
        warn(f"{folder}: left out files in no sub-category's folder: {len(loose):,}, such as {loose[0]}")
    for between in sorted(folder / name for name in leading):  # such as CT/, of which CT/lung is named
        if between not in named:
            _warn_of_unnamed(between, named, warn)
