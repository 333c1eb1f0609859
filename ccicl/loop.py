"""The whole loop: build the data, train, serve the base and its adapters, and score all. Finished steps are skipped."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ccicl.run_folder import RunFolder, locked
from ccicl.steps import FAILURES, own_subjects, rank_for, served, write_controls
from ccicl.train_command import how_to_serve
from ccicl.training import Training, run_name
from ccicl.training_rows import TrainingRows
from data_prep import DataError
from data_prep.builder import build_plan
from data_prep.names import DEFAULT_SEED, RecipeName
from data_prep.options import Options as DataOptions
from data_prep.output import refuse_foreign_files
from data_prep.plan import Plan, Source, make_plan
from data_prep.report import Report
from data_prep.spec_file import read_spec
from data_prep.writer import write_plan
from engines.environments import has_gpu
from engines.models import Model, load_model
from engines.names import Engine
from eval_client.asking import ask_all
from eval_client.endpoints import NEAREST_SHOT
from eval_client.job import Job
from eval_client.log import LOG_NAME, open_log, unanswered
from eval_client.questions import RowFile, load_rows
from eval_client.reading import readings
from eval_client.results import Result, logged_result
from eval_client.table import print_results
from eval_client.terminal import say
from serve.adapters import Adapter
from serve.address import claim_port
from serve.commands import Options, serving_command

RUN_FORMAT = 1
# Seconds that SmolVLM-256M takes at 256 px on two cores. They serve only to tell the user what to expect.
START_SECONDS, STEP_SECONDS, WIRING_SECONDS, ROW_SECONDS = 30, 6.0, 120, 0.8


@dataclass(frozen=True)
class Loop:
    spec: str
    model: Model
    out: Path
    root: str | Path | None = None
    seed: int = DEFAULT_SEED
    image_size: int | None = None
    episodes: int | None = None
    engine: Engine = "auto"
    crop: str | None = None
    skip_unreadable: bool = False
    max_length: int | None = None
    controls: bool = True
    recipes: Sequence[RecipeName] = ("mct",)

    def run(self) -> list[Result]:
        # These two fail in a moment, and so come before anything is written or trained.
        read_spec(self.spec, Report())
        serving_command(self.model, [], Options(self.engine)).check_hardware()
        with locked(self.out / ".run.lock"):
            trainings, files = self._build()
            adapters = self._train(trainings, files)
            results = self._score(trainings[0].model, adapters, files)
            self._record(adapters, results)
            if self.controls:
                self._score_nearest_shot(files)
        say("")
        print_results(results)
        say(f"Replies: {self.out / LOG_NAME}\nScores:  {self.out / 'run.json'}")
        for training in trainings:
            say(how_to_serve(training.model, training.folder.adapter))
        return results

    def _build(self) -> tuple[list[Training], list[RowFile]]:
        """The test rows come first, and then their controls."""
        say("\n[1/3] Data")
        data = self.out / "data"
        options = DataOptions.checked(
            seed=self.seed,
            image_size=self.model.card.cpu_image_size if self.image_size is None else self.image_size,
            episodes=self.episodes,
            crop=self.crop,
            skip_unreadable=self.skip_unreadable,
        )
        refuse_foreign_files(data, inputs=[self.root])
        plan = make_plan(self.spec, Source(self.root), options)
        for split, count in build_plan(plan, data)["counts"].items():
            if not count["episodes"]:
                cause = (
                    "That split has too few images or groups; see the warnings above."
                    if count["subcategories"]
                    else f"It needs a category with `split: {split}`, or with a share to train on: `split: 0.7`."
                )
                raise DataError(f"{self.spec}: gives no {split} episodes. {cause}")
        folders = [data, *(write_controls(plan, self.out / "controls", [self.root]) if self.controls else [])]
        return [self._training(plan, data, recipe) for recipe in self.recipes], list(map(load_rows, folders))

    def _training(self, plan: Plan, data: Path, recipe: RecipeName) -> Training:
        """`data` holds the plan. Another recipe's training rows go beside it."""
        model = self.model
        if recipe != plan.options.recipe:
            model, data = load_model(model.name, model.weights, recipe), data.with_name(f"{data.name}-{recipe}")
            refuse_foreign_files(data, inputs=[self.root])
            write_plan(plan.training_for(recipe), data)
        rows = TrainingRows.load(data)
        model = model.for_image_size(rows.image_size)
        return Training(model, rows, RunFolder(self.out / run_name(model, rows)), max_length=self.max_length)

    def _train(self, trainings: Sequence[Training], files: Sequence[RowFile]) -> list[Adapter]:
        say("\n[2/3] Training")
        waiting, rows = [one for one in trainings if not one.is_finished()], trainings[0].rows
        if waiting and rows.image_size == self.model.card.cpu_image_size and not (rows.is_video or has_gpu()):
            seconds = START_SECONDS + (1 + len(trainings)) * sum(len(one.questions) for one in files) * ROW_SECONDS
            for one in waiting:
                seconds += START_SECONDS + one.recipe.steps * STEP_SECONDS
                seconds += WIRING_SECONDS * (one.model.recipe == "wired")
            say(f"Training and scoring take about {seconds / 60:,.0f} minutes on 2 cores.")
        for training in trainings:
            if training.is_finished():
                say(f"Skipped: {training.folder.adapter} is trained on these rows already.")
            else:
                training.run()
        return [Adapter(one.model.recipe, one.folder.adapter) for one in trainings]

    def _score(self, trained: Model, adapters: Sequence[Adapter], files: Sequence[RowFile]) -> list[Result]:
        say("\n[3/3] Serving and scoring")
        data = [rows.path.parent for rows in files]
        options = Options(self.engine, port=claim_port(), data=data, max_lora_rank=rank_for(adapters))
        command = serving_command(self.model, adapters, options)
        subjects = own_subjects(command, trained, adapters)
        work = [(subject, rows) for rows in files for subject in subjects]
        with open_log(self.out) as log:
            for subject, rows in work:
                log.add_evaluation(subject, rows)
            if any(unanswered(log, subject, rows) for subject, rows in work):
                with served(command, self.out / "server.log") as endpoint:
                    asyncio.run(ask_all(endpoint, subjects, files, log))
            else:
                say(f"Skipped: every answer is in {log.path} already.")
            return [logged_result(log, subject, rows) for subject, rows in work]

    def _score_nearest_shot(self, files: Sequence[RowFile]) -> None:
        """For the report. It has a log of its own, so that the run's holds only the base and its adapters."""
        try:
            asyncio.run(Job([NEAREST_SHOT], data=[rows.path for rows in files], out=self.out / NEAREST_SHOT).run())
        except FAILURES as error:
            say(f"Warning: the report will lack {NEAREST_SHOT}: {error}")

    def _record(self, adapters: Sequence[Adapter], results: list[Result]) -> None:
        paths = {one.name: str(one.path.relative_to(self.out)) for one in adapters}
        record = {
            "format": RUN_FORMAT,
            "spec": self.spec,
            "model": self.model.name,
            "weights": self.model.weights,
            "adapter": paths[adapters[0].name],
            "adapters": paths,
            "results": [result.as_json() for result in results if not result.control],
            "blind_baselines": {name: vars(scores) for name, scores in results[0].baselines.items()},
            "controls": [{"control": one.control, **one.as_json()} for one in results if one.control],
            "readings": [one.as_json() for one in readings(results)],
        }
        (self.out / "run.json").write_text(f"{json.dumps(record, indent=2)}\n")
