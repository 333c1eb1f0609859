"""Finds the categories and sub-categories in a tree that has no spec yet, so that one can be written for it."""

from pathlib import Path

from ccicl_core.grouping import grouped
from data_prep.files.listing import MASK_FOLDERS, MEDIA_SUFFIXES, entries, media_in, subfolders
from data_prep.files.text import match_key
from data_prep.problems import InputReport
from data_prep.sources.items import NORMAL_NAMES, Item

LEVELS = 2  # of folders in a category's name


def tree_items(root: Path, report: InputReport) -> list[Item]:
    folders = _classes(root)
    if len(folders) == 1 and not _is_category(root) and not _is_category(folders[0]):  # as unpacking leaves it
        return tree_items(folders[0], report)
    return [
        item
        for folder in _categories(root, LEVELS)
        for item in _category_items(
            folder, root.resolve().name if folder == root else folder.relative_to(root).as_posix(), report
        )
    ]


def _categories(folder: Path, levels: int) -> list[Path]:
    """They may lie deeper, as in `CT/lung`. A train/ with three classes or more is one, and so is its test/."""
    inner = _classes(folder)
    is_split = any(match_key(path.name) in ("train", "training") and len(_classes(path)) >= 3 for path in inner)
    if not is_split and (_is_category(folder) or not levels or not inner):
        return [folder]
    return [found for path in inner for found in _categories(path, max(0, levels - 1))]


def _classes(folder: Path) -> list[Path]:
    return [path for path in subfolders(folder) if match_key(path.name) not in MASK_FOLDERS]


def _is_category(folder: Path) -> bool:
    """Its folders are then sub-categories. One named like `good` shows that, even if the images lie deeper."""
    inner = _classes(folder)
    names = {match_key(path.name) for path in inner}
    filled = sum(any(Path(entry.name).suffix.lower() in MEDIA_SUFFIXES for entry in entries(path)) for path in inner)
    return bool(names & {*NORMAL_NAMES, "test"}) or 2 * filled > len(inner)


def _category_items(folder: Path, name: str, report: InputReport) -> list[Item]:
    parts = {match_key(path.name): path for path in _classes(folder)}
    if "test" in parts and _classes(parts["test"]):  # MVTec's layout
        sides = [parts[side] for side in ("test", "train") if side in parts]
        named = grouped((path for side in sides for path in _classes(side)), lambda path: match_key(path.name))
        parts = {key: paths[0] for key, paths in named.items()}
    classes = {part.name: part for part in parts.values()}
    if len(classes) == 2:  # The kinds of defect may lie a level deeper, as in defect/scratch.
        for key, part in parts.items():
            if key not in NORMAL_NAMES and len(kinds := _classes(part)) > 1:
                classes |= {f"{part.name}/{kind.name}": kind for kind in kinds}
                del classes[part.name]
    items = [Item(path, name, label) for label, part in classes.items() for path in media_in(part, report.warn)]
    if not items:
        report.warn(f"{folder}: left out, as it has no folders of images or videos")
    return items
