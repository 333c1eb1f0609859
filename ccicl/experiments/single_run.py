"""`ccicl run` and `ccicl demo`: a plan of one model and one data set, which stops at its first failure."""

import json
from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Self

from ccicl.experiments.builds import Build
from ccicl.experiments.layout import RunLayout
from ccicl.experiments.pipeline import Pipeline
from ccicl.experiments.plans.parts import DataSet, Runner
from ccicl.experiments.plans.plan import Plan, checked
from ccicl.experiments.plans.swaps import Swaps
from ccicl.experiments.tasks import Task
from ccicl.training.training import Training
from ccicl_core.engines.flag_values import Engine
from ccicl_core.engines.models import load_model
from ccicl_core.engines.nvidia import has_gpu
from ccicl_core.errors import DataError
from ccicl_core.files import write_whole
from ccicl_core.terminal import say
from ccicl_core.vision.methods import BASELINE
from data_prep.building.summary import print_summary
from data_prep.flag_values import FETCHED
from data_prep.manifest import Manifest
from data_prep.problems import InputReport
from data_prep.specs.spec_file import read_spec
from eval_client.log.answer_log import AnswerLog
from eval_client.scoring.control_findings import control_findings
from eval_client.scoring.results import Result, logged_result

RUN_FORMAT = 1
# Seconds that SmolVLM-256M takes at its own size on two cores. They serve only to tell the user what to expect.
START_SECONDS, WIRING_SECONDS, NEW_IMAGE_SECONDS, TRAINED_IMAGE_SECONDS, ASKED_IMAGE_SECONDS = 30, 60, 1.4, 0.4, 0.18


class SingleRun(Pipeline):
    @classmethod
    def of(
        cls,
        model: Runner,
        data: DataSet,
        out: Path,
        *,
        recipes: Sequence[str] = ("mct",),
        episodes: int | None = None,
        image_size: int | None = None,
        engine: Engine = "auto",
        controls: bool = True,
    ) -> Self:
        adapters = [{"recipe": name} for name in recipes]
        plan = checked(Plan, {"name": "run", "models": [model], "data": [data], "adapters": adapters}, "--recipe")
        size = model.load(None).image_size if image_size is None else image_size
        without = [] if controls else [BASELINE]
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
        log = AnswerLog(self.layout.out)
        asked = [
            (place, subject, rows)
            for task in self._served
            if (subject := task.cell.logged_as)
            for place, rows in enumerate(self._files[task.test.name])
        ]
        return [logged_result(log, subject, rows) for _, subject, rows in sorted(asked, key=itemgetter(0))]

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
        waiting = [each for each in self.trainings if not each.is_finished()]
        if not waiting or has_gpu() or waiting[0].rows.is_video:
            return
        if waiting[0].rows.image_size == load_model("smolvlm").image_size == waiting[0].model.image_size:
            asked = [
                question for task in self._served for rows in self._files[task.test.name] for question in rows.questions
            ]
            seconds = _seconds([image for question in asked for image in question.images], ASKED_IMAGE_SECONDS)
            for training in waiting:
                epochs = training.model.swift.get("num_train_epochs", 0)
                seconds += _seconds(
                    [image for row in training.rows.rows for image in row.images], epochs * TRAINED_IMAGE_SECONDS
                )
                seconds += WIRING_SECONDS if training.rows.recipe.is_computed else 0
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
            "controls": [{"control": result.control, **result.as_json()} for result in results if result.control],
            "readings": [finding.as_json() for finding in control_findings(results)],
        }
        write_whole(self.layout.out / "run.json", f"{json.dumps(record, indent=2)}\n".encode())

    def _record(self) -> None:
        """run.json takes the place of a plan's record."""

    def _fail(self, tasks: Sequence[Task], error: Exception) -> None:
        if not (tasks and all(task.runner.endpoint for task in tasks)):
            raise error
        say(f"Warning: the report will lack {BASELINE}: {error}")


def _seconds(images: Sequence[str], each: float) -> float:
    """For one engine, which encodes an image only once."""
    return START_SECONDS + len(set(images)) * NEW_IMAGE_SECONDS + len(images) * each
