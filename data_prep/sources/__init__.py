"""Lists the images and clips that a spec names, from a source in any layout that is known."""

from collections.abc import Sequence
from pathlib import Path

from data_prep import video
from data_prep.cache import short_hash
from data_prep.errors import DataError
from data_prep.report import Report
from data_prep.samples import grouped
from data_prep.sources import folders, radimagenet, surveillance
from data_prep.sources.items import Item, Matcher
from data_prep.sources.layout import Layout
from data_prep.sources.parquet import HUB, Shard, hub_shards
from data_prep.sources.views import Views
from data_prep.spec import Spec


def list_items(
    root: str, spec: Spec, report: Report, *, views: Path | None, clips: Path | None, own_views: bool = True
) -> list[Item]:
    """In the spec's order, and with the spec's names for labels. `own_views` takes a table of views in the root."""
    if root.startswith(HUB):
        layout, shards = None, hub_shards(root)
    elif Path(root).exists():
        layout = Layout.of(Path(root), report)
        shards = [Shard.local(path) for path in layout.shards] if layout.is_parquet else []
        views = views or (layout.table_named("views") if own_views else None)
    else:
        raise DataError(f"{root}: no such folder or file. {spec.source}".strip())
    if clips and not (layout and layout.videos):
        raise DataError(f"{clips}: a clip table needs a --root that is a folder with videos, and {root} is not")

    known_views = Views.read(views, report) if views else Views()
    if layout and not shards:
        top, items = layout.root, _from_files(layout, spec, clips, report)
    else:
        top, items = (
            radimagenet.images_folder(),
            radimagenet.list_items(root, shards, spec, known_views.names(), report),
        )
    by_label = grouped(known_views.applied(_of_one_medium(items, report), top, report), lambda item: item.label)
    return [
        item
        for name, _, sub in spec.subcategories()
        for item in _thinned(by_label.get((name, sub.name), []), sub.train + sub.test, spec.pool, report)
    ]


def _from_files(layout: Layout, spec: Spec, clips: Path | None, report: Report) -> list[Item]:
    if (listed := layout.listed_items(clips, report)) is not None:
        matcher = Matcher(spec)
        items = list(matcher.named(listed))
        matcher.tell(str(layout.root), report)
        return items
    items = folders.list_items(layout.root, spec, report)
    if any(surveillance.UCF_VIDEO.fullmatch(path.stem) for path in layout.videos):
        report.warn(
            f"{layout.root}: has videos of UCF-Crime, but not its Temporal_Anomaly_Annotation.txt. "
            "Without that or a clip table, a video is taken whole."
        )
    return items


def _of_one_medium(items: list[Item], report: Report) -> list[Item]:
    """A model could tell a clip from a still without a look at either, so a build has only the commoner of the two."""
    present = [item for item in items if not item.missing]
    clips = video.mostly_videos([item.path for item in present])
    for item in present:
        if video.is_video(item.path) != clips:
            report.warn(f"{item.path}: left out, as most of the source is {'videos' if clips else 'images'}")
    return [item for item in items if item.missing or video.is_video(item.path) == clips]


def _thinned(items: Sequence[Item], wanted: int, pool: int | None, report: Report) -> Sequence[Item]:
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
