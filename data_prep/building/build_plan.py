"""From a spec and a source to episodes. All input is checked here, before anything is written."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ccicl_core.errors import DataError
from ccicl_core.video import FRAMES
from data_prep import sources
from data_prep.building.summary import print_counts
from data_prep.episodes.crossed import NEEDS, crossed_episodes
from data_prep.episodes.episode import Episode, make_episodes
from data_prep.episodes.samples import Sample
from data_prep.episodes.splits import divide
from data_prep.files.text import check_encoding
from data_prep.flag_values import FETCHED, SPLITS, Control, Split, includes
from data_prep.manifest import SplitCount, SubcategoryCount
from data_prep.media.crop import Crop
from data_prep.media.prerendered import Prerendered
from data_prep.media.rendering import Rendering
from data_prep.options import BuildOptions
from data_prep.problems import InputReport
from data_prep.recipes import recipe_named, shaped_for
from data_prep.sources import elpv
from data_prep.sources.checks import checked_samples
from data_prep.specs.spec import Spec
from data_prep.specs.spec_file import read_spec


@dataclass(frozen=True)
class SourcePaths:
    root: str | Path | None = None
    views: str | Path | None = None
    clips: str | Path | None = None


@dataclass(frozen=True)
class BuildPlan:
    spec: Spec
    options: BuildOptions
    rendering: Rendering
    samples: dict[Split, list[Sample]]
    episodes: dict[Split, list[Episode]]
    folders: set[Path]  # all of whose files are taken for source images
    report: InputReport
    root: Path

    @cached_property
    def counts(self) -> dict[Split, SplitCount]:
        return {split: _counts(self, split) for split in SPLITS}

    def test_control(self, control: Control) -> "BuildPlan":
        """A control for this plan's test split, without the training episodes. It may have no episode."""
        options, report = self.options.model_copy(update={"control": control}), InputReport()
        episodes = _episodes(self.samples, self.spec, "test", options, report)
        return replace(self, options=options, episodes={"train": [], "test": episodes}, report=report)


def make_plan(
    spec_name: str | Path, source: SourcePaths, options: BuildOptions, *, needs_tests: bool = False
) -> BuildPlan:
    recipe = recipe_named(options.recipe)
    options = shaped_for(options, recipe)
    crop = None if options.crop is None else Crop.parse(options.crop)
    check_encoding(options.encoding)
    report = InputReport(encoding=options.encoding)
    spec = read_spec(spec_name, report)
    shot = spec.wording.shot
    if not recipe.reads_text and (spec.wording.words or shot.find("{answer}") < shot.find("{image}")):
        report.fail(f"{spec_name}: the recipe {options.recipe} needs the answers Yes and No, each after its picture")
    try:
        if source.root is None and str(spec_name) not in FETCHED:
            raise DataError(f"{spec_name}: give its source with --root. {spec.source}".strip())
        root = os.fspath(elpv.fetch() if source.root is None else source.root)
        views, clips = (None if table is None else Path(table) for table in (source.views, source.clips))
        items = sources.list_items(root, spec, report, views=views, clips=clips)
    except DataError as error:
        report.fail(str(error))
        raise report.error() from error

    prerendered = _prerendered(len(items), spec, options)
    rendering = Rendering(options.long_side(of_clips=False), crop, prerendered, options.frames or FRAMES)
    samples = divide(
        checked_samples(items, spec, rendering, options.skip_unreadable, report), spec, options.seed, report.warn
    )
    episodes = {split: _episodes(samples, spec, split, options, report) for split in SPLITS}
    episodes["train"] = recipe.episodes(episodes["train"], samples["train"], options)
    of_clips = any(episode.query.span for group in episodes.values() for episode in group)
    rendering = replace(rendering, size=options.long_side(of_clips=of_clips))
    folders = {item.path.parent for item in items if not item.line}
    plan = BuildPlan(spec, options, rendering, samples, episodes, folders, report, Path(root))
    if not any(episodes.values()) and not report.problems:
        print_counts(plan.counts, limited=options.episodes is not None)
        report.fail(f"{root}: no episode can be built for the spec '{spec.name}'. {spec.source}".strip())
    if options.control and not episodes["test"] and not report.problems:
        needs = f"a test category with {NEEDS}" if includes(options.control, "crossed") else "test episodes"
        report.fail(f"{spec_name}: --control {options.control} needs {needs}")
    present = {item.category for item in items}
    is_for_training = all(
        spec.categories[name].train_share(sub) == 1 for name, _, sub in spec.subcategories() if name in present
    )
    if needs_tests and not (episodes["test"] or is_for_training or report.problems):
        print_counts(plan.counts, limited=options.episodes is not None)
        report.fail(
            f"{root}: gives no test episode, so nothing could be scored. A test category needs two pictures or groups "
            "of a kind, and one each of the others. Add some, or change the spec's `split`."
        )
    report.stop_on_problems()
    return plan


def _prerendered(images: int, spec: Spec, options: BuildOptions) -> Prerendered | None:
    """Rendering each image as it is checked pays only if the episodes are likely to show most of them."""
    episodes = min(images, len(SPLITS) * (options.episodes or images))
    if all(category.counted for category in spec.categories.values()):
        episodes = min(episodes, sum(sub.wanted(split) for _, _, sub in spec.subcategories() for split in SPLITS))
    with suppress(OSError):
        return Prerendered() if episodes * (1 + options.shots) >= images else None
    return None


def _episodes(
    samples: Mapping[Split, Sequence[Sample]], spec: Spec, split: Split, options: BuildOptions, report: InputReport
) -> list[Episode]:
    if split == "test" and includes(options.control, "crossed"):
        return crossed_episodes(samples[split], spec, options, report.warn)
    return make_episodes(samples[split], spec, split, options, report.warn)


def _counts(plan: BuildPlan, split: Split) -> SplitCount:
    spec, episodes = plan.spec, plan.episodes[split]
    images = Counter((sample.category, sample.subcategory) for sample in plan.samples[split])
    queries = Counter((episode.query.category, episode.query.subcategory) for episode in episodes)
    is_crossed = split == "test" and includes(plan.options.control, "crossed")  # The spec's counts are not for those.
    lines = [
        SubcategoryCount(
            category=name,
            subcategory=sub.name,
            tier=tier,
            images=images[name, sub.name],
            episodes=queries[name, sub.name],
            wanted=None if is_crossed else sub.wanted(split) or None,
        )
        for name, tier, sub in spec.subcategories()
        if images[name, sub.name] or sub.wanted(split)
    ]
    return SplitCount(episodes=len(episodes), subcategories=lines)
