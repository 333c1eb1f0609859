"""`ccicl run` and `ccicl demo`: a plan of one model and one data set, which stops at its first failure."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

from ccicl.experiments.builds import Build
from ccicl.experiments.layout import RunLayout
from ccicl.experiments.pipeline import Pipeline
from ccicl.experiments.plans.parts import DataSet, Runner, runner_fields
from ccicl.experiments.plans.plan import Plan, Tuning
from ccicl.experiments.plans.swaps import Swaps
from ccicl.experiments.tasks import Task
from ccicl.training.training import Training
from ccicl_core.engines.flag_values import Engine
from ccicl_core.engines.nvidia import has_gpu
from ccicl_core.errors import DataError
from ccicl_core.files import write_whole
from ccicl_core.terminal import say
from data_prep.building.summary import print_summary
from data_prep.flag_values import FETCHED, RecipeName
from data_prep.manifest import Manifest
from data_prep.problems import InputReport
from data_prep.recipes import recipe_named
from data_prep.specs.spec_file import read_spec
from eval_client.backends import BASELINE
from eval_client.log.answer_log import AnswerLog
from eval_client.scoring.control_findings import control_findings
from eval_client.scoring.results import Result, logged_result

RUN_FORMAT = 1
# Seconds that SmolVLM-256M takes at 256 px on two cores. They serve only to tell the user what to expect.
START_SECONDS, STEP_SECONDS, COMPUTING_SECONDS, ROW_SECONDS = 30, 6.0, 120, 0.8


class SingleRun(Pipeline):
    method: ClassVar[str] = BASELINE  # is scored beside the model

    @classmethod
    def of(
        cls,
        model: Runner,
        data: DataSet,
        out: Path,
        *,
        recipes: Sequence[RecipeName] = ("mct",),
        episodes: int | None = None,
        image_size: int | None = None,
        engine: Engine = "auto",
        controls: bool = True,
    ) -> Self:
        models = [model, Runner.model_validate(runner_fields(cls.method))]
        plan = Plan(name="run", models=models, data=[data], adapters=[Tuning(recipe=name) for name in recipes])
        size = model.load(None).card.cpu_image_size if image_size is None else image_size
        without = [] if controls and cls.method == BASELINE else [BASELINE]
        return cls([plan], Swaps(episodes, size, without=without), RunLayout(out), engine, controls)

    @property
    def _served(self) -> list[Task]:
        """The base, and then its adapters."""
        return [task for task in self.tasks if not task.runner.endpoint]

    @property
    def trainings(self) -> list[Training]:
        return [self.training_of(task, task.train) for task in self._served if task.train]

    @cached_property
    def results(self) -> list[Result]:
        """On the test rows, and then on their controls. Read this only once the rows have been asked."""
        log, subjects = AnswerLog(self.layout.out), [task.cell.logged_as for task in self._served]
        return [
            logged_result(log, one, rows) for rows in self._files[self._served[0].test.name] for one in subjects if one
        ]

    def _check(self) -> None:
        """These fail in a moment, and so come before anything is written or trained."""
        data = self._served[0].test.data
        spec = read_spec(data.spec, InputReport())
        if not data.root and data.spec not in FETCHED:
            raise DataError(f"{data.spec}: give its source with --root. {spec.source}".strip())
        for task in self._served[1:]:
            task.check_model(self.engine, install=True)

    def _built(self, build: Build, manifest: Manifest) -> None:
        if not self.is_tested(build):
            return super()._built(build, manifest)
        print_summary(manifest, self.layout.data(build))
        for split, count in manifest.counts.items():
            if not count.episodes:
                cause = (
                    "That split has too few images or groups; see the warnings above."
                    if count.subcategories
                    else f"It needs a category with `split: {split}`, or with a share to train on: `split: 0.7`."
                )
                raise DataError(f"{build.data.spec}: gives no {split} episodes. {cause}")

    def _train_and_serve(self, tasks: list[Task]) -> None:
        self._tell_duration()
        super()._train_and_serve(tasks)
        self._write_scores()

    def _tell_duration(self) -> None:
        waiting = [one for one in self.trainings if not one.is_finished()]
        if not waiting or has_gpu() or waiting[0].rows.is_video:
            return
        if waiting[0].rows.image_size == waiting[0].model.card.cpu_image_size:
            rows = sum(len(rows.questions) for task in self._served for rows in self._files[task.test.name])
            seconds = START_SECONDS + rows * ROW_SECONDS
            for one in waiting:
                seconds += START_SECONDS + one.fitted.steps * STEP_SECONDS
                seconds += 0 if recipe_named(one.model.recipe).uses_gradients else COMPUTING_SECONDS
            say(f"Training and scoring take about {seconds / 60:,.0f} minutes on 2 cores.")

    def _write_scores(self) -> None:
        (base, *tuned), results = self._served, self.results
        record = {
            "format": RUN_FORMAT,
            "spec": base.test.data.spec,
            "model": base.runner.model,
            "weights": base.cell.subject,
            "adapter": tuned[0].cell.adapter_folder,
            "adapters": {task.cell.subject: task.cell.adapter_folder for task in tuned},
            "results": [result.as_json() for result in results if not result.control],
            "blind_baselines": {name: vars(scores) for name, scores in results[0].baselines.items()},
            "controls": [{"control": one.control, **one.as_json()} for one in results if one.control],
            "readings": [one.as_json() for one in control_findings(results)],
        }
        write_whole(self.layout.out / "run.json", f"{json.dumps(record, indent=2)}\n".encode())

    def _record(self) -> None:
        """run.json takes the place of a plan's record."""

    def _fail(self, tasks: Sequence[Task], error: Exception) -> None:
        if not (tasks and all(task.runner.endpoint for task in tasks)):
            raise error
        say(f"Warning: the report will lack {self.method}: {error}")
