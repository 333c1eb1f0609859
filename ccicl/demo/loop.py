"""The paper's loop, as `ccicl run` does it, with the demo's own steps."""

from collections.abc import Sequence
from typing import ClassVar

from ccicl.demo.steps import begin
from ccicl.experiments.local_models import LocalModel
from ccicl.experiments.single_run import SingleRun
from ccicl.experiments.tasks import Task
from ccicl_core.grouping import grouped
from ccicl_core.vision.methods import BASELINE
from data_prep.flag_values import Control
from eval_client.scoring.results import Result

SPEC, RECIPES = "mixups", ("mct", "wired")
TITLES = {BASELINE: f"{BASELINE} baseline", "mct": "MCT adapter", "wired": "wired adapter"}


class DemoLoop(SingleRun):
    control_names: ClassVar[tuple[Control, ...]] = ("crossed",)  # It is the strongest, and each takes minutes.
    _of_baseline: Sequence[Result] = ()

    def by_title(self) -> dict[str, list[Result]]:
        """Each one's results on the test rows, and then on the control. The last is the last recipe's."""
        return grouped([*self._of_baseline, *self.results], lambda result: TITLES.get(result.model, "base model"))

    async def _ask_backend(self, tasks: Sequence[Task]) -> list[Result]:
        self._of_baseline = results = await super()._ask_backend(tasks)
        return results

    def _announce(self, number: int, tasks: Sequence[Task]) -> None:
        if not tasks:
            begin("data")
        elif not tasks[0].runner.endpoint:
            begin("train")

    def _tell_duration(self) -> None:
        """Each step does."""

    def _score(self, model: LocalModel) -> None:
        begin("serve")
        super()._score(model)
