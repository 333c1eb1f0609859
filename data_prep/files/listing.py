"""Lists the files below a folder, and tells masks from pictures. Builds and `ccicl judge` both go by this."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from ccicl_core import images, video
from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped
from ccicl_core.parallel import for_each
from data_prep.files.text import match_key
from data_prep.problems import Warn

MEDIA_SUFFIXES = images.SUFFIXES | video.SUFFIXES
MASK_FOLDERS = frozenset({"mask", "masks", "groundtruth", "gt", "annotations", "segmentations"})
MASK_COLOURS, LEAST_FLAT = 4, 0.6  # So few greys cover at least this share of a mask, even one with soft edges.
MASK_MARK = re.compile(r"[-_. ]?(mask|gt|seg|label|segmentation)s?([-_. ]?\d+)?$|^(mask|gt|seg)[-_. ]", re.IGNORECASE)
_LITTER = frozenset({"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"})


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def entries(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder)) if not is_litter(name)]  # noqa: PTH208
    except OSError as error:
        raise DataError(f"{folder}: cannot be listed: {error.strerror}") from error


def subfolders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.is_dir() and not _leads_up(path, folder)]


def _leads_up(path: Path, top: Path) -> bool:
    return path.is_symlink() and top.resolve().is_relative_to(path.resolve())


def walk(folder: Path, warn: Warn | None = None) -> Iterator[Path]:
    """Every file below `folder`, in the order of their names. Without `warn`, locked folders are passed over.

    A link to nowhere counts as a file, so that it is reported as a missing one.
    """
    seen, waiting, tell = {folder.resolve()}, entries(folder)[::-1], warn or (lambda line: None)
    while waiting:
        path = waiting.pop()
        try:
            path.stat()
        except FileNotFoundError:
            yield path
            continue
        except OSError as error:
            tell(f"{path}: left out, as it cannot be reached: {error.strerror}")
            continue
        if path.is_file():
            yield path
        elif not path.is_dir():
            tell(f"{path}: left out, as it is not a plain file")
        elif path.is_symlink() and (path.resolve() in seen or _leads_up(path, folder)):
            tell(f"{path}: left out, as this link leads back to a folder that is listed already")
        elif warn or os.access(path, os.R_OK | os.X_OK):
            seen.add(path.resolve())
            waiting += entries(path)[::-1]


def media_in(folder: Path, warn: Warn) -> list[Path]:
    """The images and videos at any depth, without masks."""
    kept = []
    for path in walk(folder, warn):
        if path.suffix.lower() in MEDIA_SUFFIXES:
            kept.append(path)
        else:
            warn(f"{path}: left out, because its extension is not that of a supported image or video")
    return without_masks(kept, [folder], warn)


def without_masks(files: Sequence[Path], tops: Sequence[Path], warn: Warn, among: Sequence[Path] = ()) -> list[Path]:
    """A mask is named as one, has a picture that it belongs to, and looks like one. That picture may be `among` others.

    Only folders below one of `tops` count for its name.
    """

    def is_named_so(path: Path) -> bool:
        below = min((path.parent.relative_to(top).parts for top in tops if top in path.parents), key=len, default=())
        return bool(MASK_MARK.search(path.stem)) or any(match_key(part) in (*MASK_FOLDERS, "labels") for part in below)

    def is_mask(path: Path) -> bool:
        flatness = _flatness(path)
        return flatness >= LEAST_FLAT and any(
            2 * (1 - flatness) < 1 - _flatness(picture) for picture in pictures_of[path]
        )

    by_stem = grouped((path for path in among or files if not video.is_video(path)), lambda path: path.stem)
    beside, pictures_of = grouped(chain(*by_stem.values()), lambda path: (path.parent, path.stem)), {}
    for path in (path for path in files if not video.is_video(path)):
        # It may differ from its picture in nothing but the extension.
        others = by_stem.get(MASK_MARK.sub("", path.stem), []) if is_named_so(path) else []
        others = others or (beside.get((path.parent, path.stem), []))
        pictures_of[path] = [other for other in others if other != path]
    suspects = [path for path, pictures in pictures_of.items() if pictures]
    masks = {path: None for path, outcome in for_each(suspects, is_mask, "Files checked for masks") if outcome is True}
    for path in masks:
        warn(f"{path}: left out as a mask")
    return [path for path in files if path not in masks]


def _flatness(path: Path) -> float:
    counts = images.decode_file(path).image.convert("L").histogram()
    return sum(sorted(counts)[-MASK_COLOURS:]) / sum(counts)
