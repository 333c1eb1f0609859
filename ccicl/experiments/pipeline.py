"""Runs plans together: builds all data, then takes one model after another. A failed cell stops no other."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar, Self

from ccicl.experiments.builds import Build
from ccicl.experiments.layout import Layout
from ccicl.experiments.local_models import LocalModel
from ccicl.experiments.plans.plan import Plan
from ccicl.experiments.plans.swaps import Swaps
from ccicl.experiments.prebuilt import Prebuilt
from ccicl.experiments.record import Cell, Place, PlanRecord, earlier_cells
from ccicl.experiments.tasks import Task, tasks_of
from ccicl.training.folder import TrainingFolder
from ccicl.training.overrides import changed
from ccicl.training.ranks import Ranks
from ccicl.training.rows import TrainingRows
from ccicl.training.training import Training, run_name
from ccicl_core.engines.flag_values import Engine
from ccicl_core.errors import FAILURES, DataError
from ccicl_core.files import locked
from ccicl_core.grouping import grouped
from ccicl_core.terminal import say
from ccicl_core.vision.methods import BASELINE, METHODS
from data_prep.building.builder import write_build
from data_prep.building.summary import episodes_in_words
from data_prep.flag_values import Control
from data_prep.manifest import MANIFEST, Manifest
from eval_client.cost.forecasts import sums
from eval_client.job import Job
from eval_client.log.answer_log import AnswerLog, unanswered
from eval_client.questions.row_file import RowFile, load_rows
from eval_client.scoring.results import Result
from serve.adapters import check_path


@dataclass
class Pipeline:
    control_names: ClassVar[tuple[Control, ...]] = ("crossed", "blank-shots")

    plans: Sequence[Plan]
    swaps: Swaps
    layout: Layout
    engine: Engine = "auto"
    controls: bool = True
    max_cost: float | None = None
    _files: dict[str, list[RowFile]] = field(default_factory=dict)  # by the build's name; its controls follow the rows
    _earlier: dict[str, dict[Place, Cell]] = field(default_factory=dict)  # by the plan's name
    _trainings: dict[object, Training] = field(default_factory=dict)

    @cached_property
    def _planned(self) -> dict[str, list[Task]]:
        return {plan.name: tasks_of(plan, self.swaps) for plan in self.plans}

    @cached_property
    def tasks(self) -> list[Task]:
        everything = (task for tasks in self._planned.values() for task in tasks)
        if not (tasks := [task for task in everything if not task.cell.roles & {*self.swaps.without}]):
            raise DataError(f"no cell is left without {', '.join(self.swaps.without)}")
        return tasks

    @property
    def builds(self) -> list[Build]:
        return list({build.name: build for task in self.tasks for build in (task.train, task.test) if build}.values())

    def is_tested(self, build: Build) -> bool:
        return any(task.test.name == build.name for task in self.tasks)

    def is_trained_on(self, build: Build) -> bool:
        return any(task.train and task.train.name == build.name for task in self.tasks)

    def tasks_on(self, build: Build) -> list[Task]:
        return [task for task in self.tasks if build.name in (task.test.name, task.train and task.train.name)]

    def training_of(self, task: Task, build: Build) -> Training:
        """Call this once the data is built. Each is kept, since counting its rows' tokens takes a while."""
        if (key := (task.server, task.adapter)) not in self._trainings:
            runner, rows = task.runner, TrainingRows.load(self.layout.data(build))
            model = runner.load(task.image_size, build.options.recipe)
            if (seed := task.cell.seed) is not None:
                model = changed(model, {"seed": seed, "data_seed": seed})
            folder = TrainingFolder(self.layout.training(run_name(model, rows), build))
            self._trainings[key] = Training(model, rows, folder, Ranks(runner.nproc_per_node), runner.max_length)
        return self._trainings[key]

    def problems(self, *, install: bool = False) -> list[str]:
        """All that is seen at once to be missing. Each cell that it stops gets it as its error."""
        by_model = grouped(self.tasks, lambda task: (task.server, bool(task.train))).values()
        checks: list[tuple[list[Task], Callable[[], None]]] = [
            (tasks, partial(tasks[0].check_model, self.engine, install=install)) for tasks in by_model
        ]
        for build in {build.data: build for build in self.builds}.values():
            needing = [task for task in self.tasks if build.data in (task.test.data, task.train and task.train.data)]
            checks.append((needing, build.check_source))
        found = []
        for tasks, check in checks:
            try:
                check()
            except FAILURES as error:
                mark_failed(tasks, error)
                found.append(str(error))
        return list(dict.fromkeys(found))

    def run(self, once_built: Callable[[Self], None] = lambda work: None) -> list[Cell]:
        """The cells, of which those with an error are not whole."""
        check_path(self.layout.out.absolute())
        self._check()
        with locked(self.layout.out / ".run.lock"):
            self._earlier = {plan.name: earlier_cells(self.layout.out, plan.name) for plan in self.plans}
            self._build()
            once_built(self)
            groups = sorted(grouped(self.tasks, lambda task: task.server).values(), key=_cheapest_first)
            try:
                for number, tasks in enumerate(groups, 2):
                    self._record()
                    self._announce(number, tasks)
                    self._answer([task for task in tasks if not task.cell.error])
            finally:
                self._settle()
                self._record()
        return [task.cell for task in self.tasks]

    def build_only(self) -> None:
        with locked(self.layout.out / ".run.lock"):
            self._build()

    def _check(self) -> None:
        if problems := self.problems(install=True):
            say("\n  - ".join(["These will stop some cells; the others go on:", *problems]))

    def _announce(self, number: int, tasks: Sequence[Task]) -> None:
        """The step that answers these, or with none the one that builds the data."""
        steps = len({task.server for task in self.tasks}) + 1
        say(f"\n[{number}/{steps}] {tasks[0].runner.title if tasks else 'Data'}")

    def _build(self) -> None:
        self._announce(1, [])
        for build in self.builds:
            needing = self.tasks_on(build)
            tested = [task for task in needing if task.test.name == build.name]
            if all(task.cell.error for task in needing) and not (self.layout.data(build) / MANIFEST).exists():
                continue  # One that is there may have answers in the log, which count without a key.
            folders = []
            with self._failing(needing):
                folders = self._write(build, with_controls=self.controls and bool(tested))
            with self._failing(tested):
                self._files[build.name] = list(map(load_rows, folders if tested else []))
            for task in tested:
                task.cell.rows = [rows.fingerprint for rows in self._files.get(build.name, [])]
                task.cell.folder = self.layout.data(build).relative_to(self.layout.out).as_posix()

    def _write(self, build: Build, *, with_controls: bool) -> list[Path]:
        """Its folder, and then those of its controls. An unchanged build writes no image again."""
        build.check_source()
        folder, with_tests = self.layout.data(build), self.layout.is_shared or self.is_tested(build)
        if isinstance(build, Prebuilt):
            build.copy_into(folder, is_trained_on=self.is_trained_on(build))
        if isinstance(build, Prebuilt) or build.is_out_of_reach(folder):
            controls = sorted(self.layout.controls(build).glob("*/")) if with_controls else []
            return [folder, *controls]
        manifest, plan = write_build(build.data.spec, build.paths, folder, build.options, with_tests=with_tests)
        if plan:
            self._built(build, manifest)
        if not (plan and plan.episodes["test"] and with_controls and build.takes_controls):
            return [folder]
        parent, at_most = self.layout.controls(build), self.layout.control_episodes
        return [folder, *build.write_controls(plan, self.control_names, parent, at_most)]

    def _built(self, build: Build, manifest: Manifest) -> None:
        warnings = f"; see the warnings in its {MANIFEST} ({len(manifest.warnings):,})" if manifest.warnings else ""
        say(f"Built {episodes_in_words(manifest.counts, f' in {self.layout.data(build)}')}{warnings}")

    def _answer(self, tasks: list[Task]) -> None:
        if not tasks:
            say("Skipped, as none of its cells can run.")
            return
        with self._failing(tasks):
            if tasks[0].runner.endpoint:
                try:
                    asyncio.run(self._ask_backend(tasks))
                finally:
                    self._find_backends_answers()
            else:
                self._train_and_serve(tasks)

    def _train_and_serve(self, tasks: list[Task]) -> None:
        model = LocalModel(tasks, self._files, self.layout, self.engine, self._fail, self.training_of)
        model.train()
        self._score(model)

    def _score(self, model: LocalModel) -> None:
        model.score(on_start=self._record)

    async def _ask_backend(self, tasks: Sequence[Task]) -> list[Result]:
        runner = tasks[0].runner
        files = list(dict.fromkeys(rows.path for task in tasks for rows in self._files[task.test.name]))
        options = runner.backend_options(self._left_for(tasks[0]) if runner.is_paid else None)
        job = Job(options, files, self.layout.answers(runner))
        if runner.is_paid:
            say(f"For {runner.model} at {job.backend.address}: {sums(await job.forecast())}")
        results, ending = await job.run()
        if ending:
            raise ending
        return results

    def _find_backends_answers(self) -> AnswerLog:
        """Gives each cell the identity under which its backend last answered its rows. That needs no key."""
        log = AnswerLog(self.layout.out)
        for task in self.tasks:
            if not task.train and (backend := task.runner.backend):
                for record in log.evaluations:
                    is_same = (record.model, [record.rows]) == (task.runner.model, task.cell.rows[:1])
                    if is_same and record.identity.startswith(f"{backend.address} "):
                        task.cell.subject, task.cell.identity = record.model, record.identity
        return log

    def _left_for(self, task: Task) -> float | None:
        """The limit is on all models together, with what their logged replies to these plans have cost."""
        if self.max_cost is None:
            return None
        log = self._find_backends_answers()
        costs = {
            subject.key(question): reply.cost or 0
            for other in self.tasks
            if other.server != task.server and other.runner.endpoint and (subject := other.cell.logged_as)
            for rows in self._files[other.test.name]
            for question in rows.questions
            if (reply := log.get(subject, question))
        }
        return max(0, self.max_cost - sum(costs.values()))

    def _settle(self) -> None:
        """The log decides: a cell is whole if every row has a reply, whatever went wrong beside it."""
        log = self._find_backends_answers()
        for task in self.tasks:
            if subject := task.cell.logged_as:
                missing = sum(len(unanswered(log, subject, rows)) for rows in self._files[task.test.name])
                task.cell.error = (task.cell.error or f"{missing:,} rows have no reply") if missing else None

    def _record(self) -> None:
        """A cell that is left out keeps its earlier record, so a plan can be run in parts."""
        for plan in self.plans:
            tasks, before = self._planned[plan.name], self._earlier[plan.name]
            if _has_answers(before.values()) and not _has_answers(task.cell for task in tasks):
                continue  # A run that gets nowhere replaces no results.
            cells = [
                earlier if task.cell.roles & {*self.swaps.without} else task.cell.or_earlier(earlier)
                for task in tasks
                for earlier in [before.get(task.cell.place)]
            ]
            about = plan.model_dump(include={"name", "title", "paper", "figure", "cross_domain"})
            PlanRecord(**about, cells=list(filter(None, cells))).write(self.layout.out)

    def _fail(self, tasks: Sequence[Task], error: Exception) -> None:
        """These cells get the error, and the others go on."""
        say(f"Failed: {error}")
        mark_failed(tasks, error)

    @contextmanager
    def _failing(self, tasks: Sequence[Task]) -> Iterator[None]:
        try:
            yield
        except FAILURES as error:
            self._fail(tasks, error)


def mark_failed(tasks: Sequence[Task], error: Exception) -> None:
    for task in tasks:
        task.cell.error = task.cell.error or str(error)


def _has_answers(cells: Iterable[Cell]) -> bool:
    return any(cell.identity and cell.model.role != BASELINE for cell in cells)


def _cheapest_first(tasks: Sequence[Task]) -> tuple[bool, bool]:
    """Money is spent last, when the data has been through a model once."""
    return tasks[0].runner.is_paid, tasks[0].runner.endpoint not in METHODS
