"""Runs plans together: builds all data, then takes one model after another. A failed cell stops no other."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ccicl.reproducing import remote
from ccicl.reproducing.builds import Build
from ccicl.reproducing.hosting import Host
from ccicl.reproducing.plan import Plan
from ccicl.reproducing.record import Cell, Place, PlanRecord, earlier_cells
from ccicl.reproducing.swaps import Swaps
from ccicl.reproducing.tasks import Task, tasks_of
from ccicl.run_folder import locked
from ccicl.steps import FAILURES
from data_prep.errors import DataError
from data_prep.samples import grouped
from engines.names import Engine
from eval_client.endpoints import NEAREST_SHOT
from eval_client.log import AnswerLog, unanswered
from eval_client.questions import RowFile, load_rows
from eval_client.terminal import say
from serve.adapters import check_path


@dataclass
class Reproduction:
    plans: Sequence[Plan]
    swaps: Swaps
    out: Path
    engine: Engine = "auto"
    controls: bool = True
    max_cost: float | None = None
    _files: dict[str, list[RowFile]] = field(default_factory=dict)  # by the build's name; its controls follow the rows
    _earlier: dict[str, dict[Place, Cell]] = field(default_factory=dict)  # by the plan's name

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
        return list({one.name: one for task in self.tasks for one in (task.train, task.test) if one}.values())

    def is_tested(self, build: Build) -> bool:
        return any(task.test.name == build.name for task in self.tasks)

    def problems(self) -> list[str]:
        """All that is seen at once to be missing. Each cell that it stops gets it as its error."""
        found: dict[str, None] = {}
        for tasks in grouped(self.tasks, lambda task: (task.host, bool(task.train))).values():
            with _failing(tasks, found):
                tasks[0].check_model()
        for build in {build.data: build for build in self.builds}.values():
            needing = [one for one in self.tasks if build.data in (one.test.data, one.train and one.train.data)]
            with _failing(needing, found):
                build.check_source()
        return list(found)

    def run(self) -> list[Cell]:
        """The cells, of which those with an error are not whole."""
        check_path(self.out.absolute())
        if problems := self.problems():
            say("\n  - ".join(["These will stop some cells; the others go on:", *problems]))
        with locked(self.out / ".run.lock"):
            self._earlier = {plan.name: earlier_cells(self.out, plan.name) for plan in self.plans}
            self._build()
            hosts = sorted(grouped(self.tasks, lambda task: task.host).values(), key=_cheapest_first)
            try:
                for number, tasks in enumerate(hosts, 2):
                    self._record()
                    say(f"\n[{number}/{len(hosts) + 1}] {tasks[0].runner.title}")
                    self._answer([task for task in tasks if not task.cell.error])
            finally:
                self._settle()
                self._record()
        return [task.cell for task in self.tasks]

    def _build(self) -> None:
        say(f"\n[1/{len({task.host for task in self.tasks}) + 1}] Data")
        for build in self.builds:
            needing = [one for one in self.tasks if build.name in (one.test.name, one.train and one.train.name)]
            tested = [task for task in needing if task.test.name == build.name]
            if all(task.cell.error for task in needing) and not build.is_built(self.out):
                continue  # One that is there may have answers in the log, which count without a key.
            folders = []
            with _failing(needing):
                folders = build.run(self.out, controls=self.controls and bool(tested))
            with _failing(tested):
                self._files[build.name] = list(map(load_rows, folders if tested else []))
            for task in tested:
                task.cell.rows = [rows.fingerprint for rows in self._files.get(build.name, [])]
                task.cell.folder = str(build.folder(Path()))

    def _answer(self, tasks: list[Task]) -> None:
        if not tasks:
            say("Skipped, as none of its cells can run.")
            return
        with _failing(tasks):
            if tasks[0].runner.endpoint:
                files = {rows.path: None for task in tasks for rows in self._files[task.test.name]}
                try:
                    remote.ask(tasks[0].runner, list(files), self.out, self._left_for(tasks[0]))
                finally:
                    self._find_remote_answers()
            else:
                host = Host(tasks, self._files, self.out, self.engine)
                host.train()
                host.score(on_start=self._record)

    def _find_remote_answers(self) -> AnswerLog:
        log = AnswerLog(self.out)
        for task in self.tasks:
            if task.runner.endpoint and not task.train:
                remote.find_in_log(task, log)
        return log

    def _left_for(self, task: Task) -> float | None:
        """The limit is on all models together, with what their logged replies to these plans have cost."""
        if self.max_cost is None:
            return None
        log = self._find_remote_answers()
        costs = {
            subject.key(question): reply.cost or 0
            for other in self.tasks
            if other.host != task.host and other.runner.endpoint and (subject := other.cell.logged_as)
            for rows in self._files[other.test.name]
            for question in rows.questions
            if (reply := log.get(subject, question))
        }
        return max(0, self.max_cost - sum(costs.values()))

    def _settle(self) -> None:
        """The log decides: a cell is whole if every row has a reply, whatever went wrong beside it."""
        log = self._find_remote_answers()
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
            PlanRecord(**about, cells=list(filter(None, cells))).write(self.out)


def _has_answers(cells: Iterable[Cell]) -> bool:
    return any(cell.identity and cell.model.role != NEAREST_SHOT for cell in cells)


def _cheapest_first(tasks: Sequence[Task]) -> tuple[bool, bool]:
    """Money is spent last, when the data has been through a model once."""
    return remote.is_paid(tasks[0].runner), not tasks[0].runner.is_nearest_shot


@contextmanager
def _failing(tasks: Sequence[Task], found: dict[str, None] | None = None) -> Iterator[None]:
    """A failure becomes these cells' error, and is told at once or added to `found`."""
    try:
        yield
    except FAILURES as error:
        for task in tasks:
            task.cell.error = task.cell.error or str(error)
        if found is None:
            say(f"Failed: {error}")
        else:
            found[str(error)] = None
