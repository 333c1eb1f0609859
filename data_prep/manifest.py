"""manifest.json, which says how a data folder was built. It is read here and nowhere else."""

import json
from pathlib import Path
from typing import Annotated, Any

from ccicl_core.cache import file_hash, keep, recall
from ccicl_core.errors import FAILURES, DataError
from ccicl_core.formats import Frozen, known_format, read_json
from data_prep.flag_values import SPLITS, Split
from data_prep.options import BuildOptions
from data_prep.rows import ROW_FORMAT
from data_prep.specs.criteria import Tier

MANIFEST, MEDIA = "manifest.json", "media"
JPEG_END = b"\xff\xd9"  # A file that a power cut spoilt seldom ends in it.
_MEDIA_HASHES = ".media-hashes"  # Like a cache, it may be deleted.


class SubcategoryCount(Frozen):
    category: str
    subcategory: str
    tier: Tier
    images: int
    episodes: int
    wanted: int | None  # by the spec


class SplitCount(Frozen):
    episodes: int
    subcategories: list[SubcategoryCount] = []


class Manifest(Frozen):
    format: Annotated[int, known_format(ROW_FORMAT)] = ROW_FORMAT
    hashes: dict[str, str] = {}  # the SHA-256 of each file of rows
    spec: dict[str, Any] = {}
    options: BuildOptions
    counts: dict[Split, SplitCount] = dict.fromkeys(SPLITS, SplitCount(episodes=0))
    warnings: list[str] = []

    @property
    def image_size(self) -> int:
        return self.options.long_side(of_clips=False)  # A build stores the size that it used.

    def as_stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def read_manifest(folder: Path) -> Manifest:
    if not (path := folder / MANIFEST).is_file():
        raise DataError(f"{path}: is missing; build the data again")
    return read_json(path, Manifest, "not the manifest of a build", "Build the data again.")


def find_manifest(folder: Path | None) -> Manifest | None:
    """For callers that can do without one that is gone or damaged."""
    try:
        return read_manifest(folder) if folder else None
    except FAILURES:
        return None


def changed_since_build(rows_file: Path) -> bool:
    """Whether a manifest beside the file records other contents for it."""
    manifest = find_manifest(rows_file.parent)
    return bool(manifest and (recorded := manifest.hashes.get(rows_file.name)) and recorded != file_hash(rows_file))


def media_hashes(folder: Path) -> dict[str, str]:
    """The start of each media file's SHA-256, as it was written."""
    return dict(json.loads(recall(folder / _MEDIA_HASHES) or "{}"))


def store_media_hashes(folder: Path, hashes: dict[str, str]) -> None:
    if hashes != media_hashes(folder):
        keep(folder / _MEDIA_HASHES, json.dumps(hashes, sort_keys=True).encode())
