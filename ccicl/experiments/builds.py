"""The data that cells need. A build is named after its source and options, so that plans can share it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path

from ccicl.experiments.plans.parts import DataSet, is_path
from ccicl_core.cache import short_hash
from ccicl_core.errors import FAILURES
from ccicl_core.terminal import say
from data_prep.building.build_plan import BuildPlan, SourcePaths, make_plan
from data_prep.building.folder import refuse_foreign_files
from data_prep.building.summary import episodes_in_words
from data_prep.building.writer import write_plan
from data_prep.files.parquet import HUB
from data_prep.flag_values import BENCHMARK_SOURCES, Control
from data_prep.manifest import read_manifest
from data_prep.options import BuildOptions
from data_prep.problems import InputReport
from data_prep.recipes import recipe_named
from data_prep.specs.spec_file import load_spec, read_spec


@dataclass(frozen=True)
class Build:
    data: DataSet
    options: BuildOptions

    @property
    def label(self) -> str:
        options = self.options
        words = [self.data.title.replace(", seed ", "-seed"), *[f"{options.shots}shots"] * (options.shots != 3)]
        words += ["3criteria"] * (options.criteria == 3) + [options.prompt] * (options.prompt != "visual")
        words += [f"only{options.train_criterion}"] if options.train_criterion else []
        words += ["turns"] * options.turns + [recipe_named(options.recipe).name] * (options.recipe != "mct")
        return re.sub(r"[^A-Za-z0-9_-]", "_", "-".join(words))

    @cached_property
    def name(self) -> str:
        paths = (self.data.spec, *astuple(self.paths))
        where = [Path(path).resolve() if path and is_path(path) else path for path in paths]
        return f"{self.label}-{short_hash(*where, self.options.model_dump_json(exclude_defaults=True))[:6]}"

    @property
    def paths(self) -> SourcePaths:
        return SourcePaths(self.data.source, self.data.views, self.data.clips)

    def is_current(self, folder: Path) -> bool:
        """Whether it was built there from the spec as that is now."""
        try:
            built = read_manifest(folder)
            return self.data.is_general or built.spec == load_spec(self.data.spec).as_stored()
        except FAILURES:
            return False

    def is_out_of_reach(self, folder: Path) -> bool:
        """Whether its source is on the Hub, this machine is offline, and an earlier build can stand."""
        from huggingface_hub.constants import HF_HUB_OFFLINE  # slow to import

        return HF_HUB_OFFLINE and str(self.data.source).startswith(HUB) and self.is_current(folder)

    @property
    def takes_controls(self) -> bool:
        is_usual = self.options.prompt == "visual" or self.options.recipe != "mct"  # or as usual as its recipe allows
        return not self.data.is_general and self.options.shots == 3 and is_usual

    def check_source(self) -> None:
        data, report = self.data, InputReport()
        advice = BENCHMARK_SOURCES[data.spec] if data.is_general else read_spec(data.spec, report).source
        for path in filter(None, astuple(self.paths)):
            if is_path(path) and not Path(path).exists():
                report.fail(f"{path}: no such folder or file. {advice}".strip())
        report.warnings.clear()  # The build tells them.
        report.stop_on_problems()

    def try_out(self, *, is_trained_on: bool) -> str:
        """What it would give, in words. It reads the source, and raises what a build would."""
        if self.data.is_general or not is_path(self.data.source or HUB):
            return "Its source was not read."
        return self._episodes(is_trained_on=is_trained_on)

    def _episodes(self, *, is_trained_on: bool) -> str:
        return episodes_in_words(make_plan(self.data.spec, self.paths, self.options, needs_tests=True).counts)

    def write_controls(
        self, plan: BuildPlan, names: Sequence[Control], parent: Path, at_most: int | None
    ) -> Iterator[Path]:
        """A folder for each. Shuffled labels stand in where crossed cannot be built."""
        limit = min(filter(None, (plan.options.episodes, at_most)), default=None)
        plan = replace(plan, options=plan.options.model_copy(update={"episodes": limit}))
        for name in names:
            control = plan.test_control("shuffled-labels" if name == "crossed" and plan.options.criteria != 2 else name)
            if name == "crossed" and not control.episodes["test"]:
                why = "".join(control.report.warnings[:1])
                say(f"The control shuffled-labels stands in for crossed. {why}".strip())
                control = plan.test_control("shuffled-labels")
            folder = parent / str(control.options.control)
            refuse_foreign_files(folder, astuple(self.paths))
            write_plan(control, folder)
            say(f"Built {len(control.episodes['test']):,} episodes of a control in {folder}")
            yield folder
