"""The paper's loop on the demo's cells, with defect-match beside the model."""

from collections.abc import Sequence
from typing import ClassVar

from ccicl.demo.steps import begin
from ccicl.experiments.local_models import LocalModel
from ccicl.experiments.single_run import SingleRun
from ccicl.experiments.tasks import Task
from ccicl_core.grouping import grouped
from eval_client.backends import DEFECT_MATCH
from eval_client.scoring.results import Result

TITLES = {"mct": "MCT", "wired": "wired", DEFECT_MATCH: DEFECT_MATCH}


class DemoLoop(SingleRun):
    method: ClassVar[str] = DEFECT_MATCH
    _of_method: Sequence[Result] = ()

    def by_title(self) -> dict[str, list[Result]]:
        """Each one's results on the test rows, and then on the controls."""
        return grouped([*self.results, *self._of_method], lambda one: TITLES.get(one.model, "the base model"))

    async def _ask_backend(self, tasks: Sequence[Task]) -> list[Result]:
        self._of_method = results = await super()._ask_backend(tasks)
        return results

    def _announce(self, number: int, tasks: Sequence[Task]) -> None:
        begin("data" if not tasks else "method" if tasks[0].runner.endpoint else "train")

    def _tell_duration(self) -> None:
        """Each step does."""

    def _score(self, model: LocalModel) -> None:
        begin("serve")
        super()._score(model)
