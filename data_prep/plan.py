"""From a spec and a source to episodes. All input is checked here, before anything is written."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from data_prep import sources
from data_prep.balanced import balanced
from data_prep.controls import includes
from data_prep.crop import Crop
from data_prep.crossed import NEEDS, crossed_episodes
from data_prep.episodes import Episode, make_episodes
from data_prep.errors import DataError
from data_prep.media import Rendering
from data_prep.names import SPLITS, Control, RecipeName, Split
from data_prep.options import Options
from data_prep.report import Report
from data_prep.samples import Sample
from data_prep.sources import elpv
from data_prep.spec import Spec
from data_prep.spec_file import read_spec
from data_prep.splits import divide
from data_prep.stash import Stash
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
    samples: dict[Split, list[Sample]]
    episodes: dict[Split, list[Episode]]
    folders: set[Path]  # all of whose files are taken for source images
    report: Report

    @cached_property
    def counts(self) -> dict[str, Any]:
        return {split: _counts(self, split) for split in SPLITS}

    def test_control(self, control: Control) -> "Plan":
        """A control for this plan's test split, without the training episodes. It may have no episode."""
        options, report = self.options.model_copy(update={"control": control}), Report()
        episodes = _episodes(self.samples, self.spec, "test", options, report)
        return replace(self, options=options, episodes={"train": [], "test": episodes}, report=report)

    def training_for(self, recipe: RecipeName) -> "Plan":
        """This plan's training split for another recipe, without the test episodes."""
        options, report = self.options.model_copy(update={"recipe": recipe}), Report()
        episodes = _episodes(self.samples, self.spec, "train", options, report)
        return replace(self, options=options, episodes={"train": episodes, "test": []}, report=report)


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

    rendering = Rendering(options.long_side(of_clips=False), crop, _stash(len(items), spec, options))
    samples = divide(survey(items, spec, rendering, options.skip_unreadable, report), spec, options.seed, report.warn)
    episodes = {split: _episodes(samples, spec, split, options, report) for split in SPLITS}
    of_clips = any(episode.query.span for some in episodes.values() for episode in some)
    rendering = replace(rendering, size=options.long_side(of_clips=of_clips))
    folders = {item.path.parent for item in items if not item.line}
    plan = Plan(spec, options, rendering, samples, episodes, folders, report)
    if not any(episodes.values()) and not report.problems:
        print_counts(plan.counts, limited=options.episodes is not None)
        report.fail(f"{root}: no episode can be built for the spec '{spec.name}'. {spec.source}".strip())
    if options.control and not episodes["test"] and not report.problems:
        needs = f"a test category with {NEEDS}" if includes(options.control, "crossed") else "test episodes"
        report.fail(f"{spec_name}: --control {options.control} needs {needs}")
    report.stop_on_problems()
    return plan


def _stash(images: int, spec: Spec, options: Options) -> Stash | None:
    """Rendering each image as it is checked pays only if the episodes are likely to show most of them."""
    episodes = min(images, len(SPLITS) * (options.episodes or images))
    if all(category.counted for category in spec.categories.values()):
        episodes = min(episodes, sum(sub.wanted(split) for _, _, sub in spec.subcategories() for split in SPLITS))
    with suppress(OSError):
        return Stash() if episodes * (1 + options.shots) >= images else None
    return None


def _episodes(
    samples: Mapping[Split, Sequence[Sample]], spec: Spec, split: Split, options: Options, report: Report
) -> list[Episode]:
    if split == "test" and includes(options.control, "crossed"):
        return crossed_episodes(samples[split], spec, options, report.warn)
    episodes = make_episodes(samples[split], spec, split, options, report.warn)
    return balanced(episodes, samples[split], options) if (split, options.recipe) == ("train", "wired") else episodes


def _counts(plan: Plan, split: Split) -> dict[str, Any]:
    spec, episodes = plan.spec, plan.episodes[split]
    images = Counter((sample.category, sample.subcategory) for sample in plan.samples[split])
    queries = Counter((episode.query.category, episode.query.subcategory) for episode in episodes)
    is_crossed = split == "test" and includes(plan.options.control, "crossed")  # The spec's counts are not for those.
    lines = [
        {
            "category": name,
            "subcategory": sub.name,
            "tier": tier.value,
            "images": images[name, sub.name],
            "episodes": queries[name, sub.name],
            "wanted": None if is_crossed else sub.wanted(split) or None,
        }
        for name, tier, sub in spec.subcategories()
        if images[name, sub.name] or sub.wanted(split)
    ]
    return {"episodes": len(episodes), "subcategories": lines}
