"""Lists a source with no spec to go by, so that one can be written for it."""

from pathlib import Path

from data_prep.errors import DataError
from data_prep.report import Report
from data_prep.samples import grouped
from data_prep.sources.files import MEDIA_SUFFIXES, entries, subfolders
from data_prep.sources.folders import MASK_FOLDERS, media_in
from data_prep.sources.items import Item
from data_prep.sources.layout import Layout
from data_prep.text import match_key

LEVELS = 2  # of folders in a category's name
NORMAL_NAMES = frozenset(
    {"good", "ok", "normal", "healthy", "pass", "fine", "functional", "intact", "clean", "none", "no", "0", "gut", "io"}
    | {"nodefect", "defectfree", "nondefective", "noanomaly", "nofinding", "notumor", "undamaged", "accept", "accepted"}
)


def discover(root: Path, report: Report) -> tuple[Path, list[Item]]:
    """The root to build from, which may be a table in the folder, and its items with their own labels."""
    if not root.exists():
        raise DataError(f"{root}: no such folder or file")
    layout = Layout.of(root, report)
    if layout.is_parquet:
        raise DataError(f"{root}: holds parquet files. Use the spec medical, mmbench or mmstar, which need no init.")
    listed = layout.listed_items(None, report)
    items = _tree_items(layout.root, report) if listed is None else listed
    tables = [table for table in layout.tables if table.parent == root]
    if len({item.label for item in items}) < 2 and len(tables) == 1:
        report.warnings.clear()  # They are about the tree.
        return discover(tables[0], report)
    if not items:
        raise DataError(f"{root}: holds no folders of images or videos, and no table that lists some")
    return root, items


def _tree_items(root: Path, report: Report) -> list[Item]:
    folders = _classes(root)
    if len(folders) == 1 and not _is_category(root) and not _is_category(folders[0]):  # as unpacking leaves it
        return _tree_items(folders[0], report)
    return [
        item
        for folder in _categories(root, LEVELS)
        for item in _category_items(
            folder, root.resolve().name if folder == root else str(folder.relative_to(root)), report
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


def _category_items(folder: Path, name: str, report: Report) -> list[Item]:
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
