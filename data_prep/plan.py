"""From a spec and a source to episodes. All input is checked here, before anything is written."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_prep import sources
from data_prep.crop import Crop
from data_prep.episodes import Episode, make_episodes
from data_prep.errors import DataError
from data_prep.media import Rendering
from data_prep.options import DEFAULT_FRAME_SIZE, DEFAULT_IMAGE_SIZE, Options
from data_prep.report import Report
from data_prep.samples import Sample
from data_prep.sources import elpv
from data_prep.spec import SPLITS, Spec, Split
from data_prep.spec_file import read_spec
from data_prep.splits import divide
from data_prep.summary import print_counts
from data_prep.survey import survey


@dataclass(frozen=True)
class Source:
    root: str | Path | None = None
    views: str | Path | None = None
    clips: str | Path | None = None


@dataclass(frozen=True)
class Plan:
    spec: Spec
    options: Options
    rendering: Rendering
    episodes: dict[Split, list[Episode]]
    counts: dict[str, Any]
    folders: set[Path]  # all of whose files are taken for source images
    report: Report


def make_plan(spec_name: str | Path, source: Source, options: Options) -> Plan:
    crop = None if options.crop is None else Crop.parse(options.crop)
    report = Report()
    spec = read_spec(spec_name, report)
    try:
        if source.root is None and str(spec_name) != "solar":
            raise DataError(f"{spec_name}: give its source with --root. {spec.source}".strip())
        root = os.fspath(elpv.fetch() if source.root is None else source.root)
        views, clips = (None if table is None else Path(table) for table in (source.views, source.clips))
        items = sources.list_items(root, spec, report, views=views, clips=clips)
    except DataError as error:
        report.fail(str(error))
        raise report.error() from error

    samples = divide(survey(items, spec, crop, options.skip_unreadable, report), spec, options.seed, report.warn)
    episodes = {split: make_episodes(samples[split], spec, split, options, report.warn) for split in SPLITS}
    counts: dict[str, Any] = {split: _counts(spec, split, samples[split], episodes[split]) for split in SPLITS}
    if not any(episodes.values()) and not report.problems:
        print_counts(counts, limited=options.episodes is not None)
        report.fail(f"{root}: no episode can be built for the spec '{spec.name}'. {spec.source}".strip())
    report.stop_on_problems()

    of_clips = any(episode.query.span for some in episodes.values() for episode in some)
    rendering = Rendering(options.image_size or (DEFAULT_FRAME_SIZE if of_clips else DEFAULT_IMAGE_SIZE), crop)
    return Plan(
        spec, options, rendering, episodes, counts, {item.path.parent for item in items if not item.line}, report
    )


def _counts(spec: Spec, split: Split, samples: Sequence[Sample], episodes: Sequence[Episode]) -> dict[str, Any]:
    images = Counter((sample.category, sample.subcategory) for sample in samples)
    queries = Counter((episode.query.category, episode.query.subcategory) for episode in episodes)
    lines = [
        {
            "category": name,
            "subcategory": sub.name,
            "tier": tier.value,
            "images": images[name, sub.name],
            "episodes": queries[name, sub.name],
            "wanted": sub.wanted(split) or None,
        }
        for name, tier, sub in spec.subcategories()
        if images[name, sub.name] or sub.wanted(split)
    ]
    return {"episodes": len(episodes), "subcategories": lines}
