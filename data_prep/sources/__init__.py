"""Lists the images and clips of a source, in any layout that is known.

To add a layout, write a module with the two functions of `Source`, and add it to SOURCES.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from ccicl_core import video
from ccicl_core.cache import short_hash
from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped
from data_prep.files import archive
from data_prep.files.parquet import HUB, hub_shards
from data_prep.files.text import match_key
from data_prep.problems import InputReport
from data_prep.sources import annotations, elpv, folders, plain_parquet, radimagenet, surveillance, table, visa
from data_prep.sources.items import Item
from data_prep.sources.root import Root
from data_prep.sources.views import Views
from data_prep.specs.criteria import Tier
from data_prep.specs.spec import Spec


class Source(Protocol):
    def recognises(self, root: Root) -> bool: ...

    def list_items(self, root: Root, spec: Spec | None, report: InputReport) -> list[Item]:
        """With a spec, the items that it names, under its names. Without one, all items under their own labels."""


# The first to recognise a root reads it.
SOURCES: tuple[Source, ...] = (radimagenet, plain_parquet, visa, surveillance, elpv, annotations, table)


def source_for(root: Root) -> Source:
    """What no other source recognises is read as plain folders."""
    return next((source for source in SOURCES if source.recognises(root)), folders)


def open_root(path: Path, report: InputReport) -> Root:
    """An archive, or a folder with nothing else of use in it, stands for what is inside."""
    if path.is_file() and archive.is_archive(path):
        return Root.scan(archive.unpacked(path, report))
    root = Root.scan(path)
    if root.archives and not (root.pictures or root.videos or root.shards):
        if len(root.archives) > 1 or any(source.recognises(root) for source in SOURCES):
            raise DataError(f"{path}: holds archives, such as {root.archives[0].name}; unpack them there")
        return open_root(root.archives[0], report)
    return root


def discover(path: Path, report: InputReport) -> tuple[Path, list[Item]]:
    """Lists a source that has no spec yet. Also gives the root to build from, which may be a table in the folder."""
    if not path.exists():
        raise DataError(f"{path}: no such folder or file")
    root = open_root(path, report)
    items = source_for(root).list_items(root, None, report)
    tables = [table for table in root.tables if table.parent == path]
    if len({item.label for item in items}) < 2 and len(tables) == 1:
        report.warnings.clear()  # They are about the folders.
        return discover(tables[0], report)
    if not items:
        raise DataError(f"{path}: holds no folders of images or videos, and no table that lists some")
    return path, items


def list_items(
    where: str, spec: Spec, report: InputReport, *, views: Path | None, clips: Path | None, own_views: bool = True
) -> list[Item]:
    """In the spec's order, and with the spec's names for labels. `own_views` takes a table of views in the root."""
    if not (where.startswith(HUB) or Path(where).exists()):
        raise DataError(f"{where}: no such folder or file. {spec.source}".strip())
    root = (
        Root(where, Path(where), shards=hub_shards(where)) if where.startswith(HUB) else open_root(Path(where), report)
    )
    if clips and not root.videos:
        raise DataError(f"{clips}: a clip table needs a --root that is a folder with videos, and {where} is not")
    views = views or (root.table_named("views") if own_views else None)
    known_views = Views.read(views, report) if views else Views()
    root.clips, root.with_views = clips, known_views.names()
    normal = (sub for _, tier, sub in spec.subcategories() if tier is Tier.NORMAL)
    root.normal_names |= {match_key(name) for sub in normal for name in (sub.name, *sub.aliases)}

    items = _of_one_medium(source_for(root).list_items(root, spec, report), report)
    by_label = grouped(known_views.applied(items, root.media_folder, report), lambda item: item.label)
    return [
        item
        for name, _, sub in spec.subcategories()
        for item in _thinned(by_label.get((name, sub.name), []), sub.train + sub.test, spec.pool, report)
    ]


def _of_one_medium(items: list[Item], report: InputReport) -> list[Item]:
    """A model could tell a clip from a still without a look at either, so a build has only the commoner of the two."""
    present = [item for item in items if not item.missing]
    clips = video.mostly_videos([item.path for item in present])
    for item in present:
        if video.is_video(item.path) != clips:
            report.warn(f"{item.path}: left out, as most of the source is {'videos' if clips else 'images'}")
    return [item for item in items if item.missing or video.is_video(item.path) == clips]


def _thinned(items: Sequence[Item], wanted: int, pool: int | None, report: InputReport) -> Sequence[Item]:
    """One sub-category's items, less those that there is no need to read."""
    own = [item for item in items if not item.spare and not item.missing]
    if 0 < wanted <= len(own):
        items = [item for item in items if not item.spare]
    if not pool or len(items) <= pool:
        return items
    report.warn(
        f"{'/'.join(items[0].label)}: only a sample is read, as the spec's pool says: {pool:,} of {len(items):,}"
    )
    ranked = sorted(
        items, key=lambda item: (bool(item.missing), item.spare, short_hash(*item.path.parts[-2:], item.start))
    )
    kept = set(ranked[:pool])
    return [item for item in items if item in kept]
