"""Where the data, adapters and logs lie in the --out folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from ccicl.experiments.builds import Build
from ccicl.experiments.plans.parts import Runner
from ccicl.training.training import Training
from data_prep.recipes import recipe_named


@dataclass(frozen=True)
class Layout:
    """For `ccicl reproduce`. Each thing is named after what it was made from, so every plan that needs it finds it."""

    out: Path
    # They give a score to within 7 points, and cost less than the 420 to 2,160 of a domain.
    control_episodes: ClassVar[int | None] = 200
    is_shared: ClassVar[bool] = True  # A later plan may then need the test rows of what this one only trains on.

    def data(self, build: Build) -> Path:
        return self.out / "data" / build.name

    def controls(self, build: Build) -> Path:
        return self.data(build) / "controls"

    def training(self, run_name: str, build: Build) -> Path:
        return self.out / "adapters" / f"{run_name}-{build.label}"

    def adapter_name(self, training: Training) -> str:
        """As it is served and logged."""
        return training.folder.path.name

    def server_log(self, name: str) -> Path:
        return self.out / "logs" / f"{name}.log"

    def answers(self, runner: Runner) -> Path:
        return self.out


class RunLayout(Layout):
    """For `ccicl run`, which has one model and one data set, and so can use plain names."""

    control_episodes, is_shared = None, False

    def data(self, build: Build) -> Path:
        return self.out / f"data{_suffix(build)}"

    def controls(self, build: Build) -> Path:
        return self.out / f"controls{_suffix(build)}"

    def training(self, run_name: str, build: Build) -> Path:
        return self.out / run_name

    def adapter_name(self, training: Training) -> str:
        return training.rows.recipe.name

    def server_log(self, name: str) -> Path:
        return self.out / "server.log"

    def answers(self, runner: Runner) -> Path:
        """The baseline has a log of its own, so that the run's holds only the base and its adapters."""
        return self.out / runner.model if runner.endpoint else self.out


def _suffix(build: Build) -> str:
    return "" if build.options.recipe == "mct" else f"-{recipe_named(build.options.recipe).name}"
