"""The data that cells need. Each build has a folder named after its source and options, so plans share it."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ccicl.reproducing.parts import DataSet, is_path
from ccicl.steps import write_controls
from data_prep import DataError, choices
from data_prep.cache import short_hash
from data_prep.options import Options
from data_prep.output import refuse_foreign_files, refuse_source_folders
from data_prep.plan import Source, make_plan
from data_prep.report import Report
from data_prep.rows import MANIFEST
from data_prep.spec_file import load_spec, read_spec
from data_prep.writer import write_plan
from eval_client.terminal import say

CONTROL_EPISODES = 200  # They give a score to within 7 points, and cost less than the 420 to 2,160 of a domain.


@dataclass(frozen=True)
class Build:
    data: DataSet
    options: Options

    @property
    def label(self) -> str:
        options = self.options
        words = [self.data.title.replace(", seed ", "-seed"), *[f"{options.shots}shots"] * (options.shots != 3)]
        words += ["3criteria"] * (options.criteria == 3) + [options.prompt] * (options.prompt != "visual")
        words += [f"only{options.train_criterion}"] if options.train_criterion else []
        words += [options.recipe] * (options.recipe != "mct")
        return re.sub(r"[^A-Za-z0-9_-]", "_", "-".join(words))

    @cached_property
    def name(self) -> str:
        data = self.data
        paths = (data.spec, data.source, data.views, data.clips)
        where = [Path(path).resolve() if path and is_path(path) else path for path in paths]
        return f"{self.label}-{short_hash(*where, self.options.model_dump_json(exclude_defaults=True))[:6]}"

    def folder(self, out: Path) -> Path:
        return out / "data" / self.name

    def is_built(self, out: Path) -> bool:
        return (self.folder(out) / MANIFEST).exists()

    def is_current(self, out: Path) -> bool:
        """Whether it was built from the spec as that is now."""
        try:
            built = json.loads((self.folder(out) / MANIFEST).read_bytes())["spec"]
            return self.data.is_general or bool(built == load_spec(self.data.spec).as_stored())
        except (OSError, ValueError, LookupError, TypeError, DataError):
            return False

    @property
    def takes_controls(self) -> bool:
        return not self.data.is_general and (self.options.shots, self.options.prompt) == (3, "visual")

    def check_source(self) -> None:
        data, report = self.data, Report()
        advice = "" if data.is_general else read_spec(data.spec, report).source
        for path in (data.source, data.views, data.clips):
            if path and is_path(path) and not Path(path).exists():
                report.fail(f"{path}: no such folder or file. {advice}".strip())
        report.warnings.clear()  # The build tells them.
        report.stop_on_problems()

    def run(self, out: Path, *, controls: bool) -> list[Path]:
        """Its folder, and then those of its controls. An unchanged build writes no image again."""
        data, folder = self.data, self.folder(out)
        self.check_source()
        inputs = (data.source, data.views, data.clips)
        refuse_foreign_files(folder, inputs)
        if data.is_general:
            choices.build(data.spec, data.source, folder, self.options)
            return [folder]
        plan = make_plan(data.spec, Source(*inputs), self.options)
        refuse_source_folders(folder, plan.folders)
        manifest = write_plan(plan, folder)
        train, test = (manifest["counts"][split]["episodes"] for split in ("train", "test"))
        warnings = f"; see the warnings in its {MANIFEST} ({len(found):,})" if (found := manifest["warnings"]) else ""
        say(f"Built {train:,} training and {test:,} test episodes in {folder}{warnings}")
        if not (controls and test and self.takes_controls):
            return [folder]
        return [folder, *write_controls(plan, folder / "controls", inputs, CONTROL_EPISODES)]
