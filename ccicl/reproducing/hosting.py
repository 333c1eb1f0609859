"""The cells of one base model: each adapter is trained once, and one server answers for them all."""

import asyncio
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ccicl.ranks import Ranks
from ccicl.reproducing.builds import Build
from ccicl.reproducing.tasks import Task
from ccicl.run_folder import RunFolder
from ccicl.steps import FAILURES, own_subjects, rank_for, served
from ccicl.training import Training, run_name
from ccicl.training_rows import TrainingRows
from data_prep.cache import short_hash
from engines.models import load_model
from engines.names import Engine
from engines.weights import fingerprint
from eval_client.asking import ask_all
from eval_client.endpoints import Endpoint
from eval_client.log import AnswerLog, Subject, open_log, unanswered
from eval_client.questions import RowFile
from eval_client.terminal import say
from serve.adapters import Adapter
from serve.address import claim_port
from serve.commands import Command, Options, serving_command

RESTARTS = 3  # in a row, of a server that then finishes no file


def training_of(task: Task, build: Build, out: Path) -> Training:
    """Its folder is named after the settings and the rows, so every plan that needs it finds it."""
    model, rows = task.runner.load(task.image_size, build.options.recipe), TrainingRows.load(build.folder(out))
    folder = RunFolder(out / "adapters" / f"{run_name(model, rows)}-{build.label}")
    return Training(model, rows, folder, Ranks(task.runner.nproc_per_node), task.runner.max_length)


@dataclass
class Host:
    tasks: list[Task]
    files: Mapping[str, Sequence[RowFile]]  # by the build's name
    out: Path
    engine: Engine
    _spoilt: set[tuple[Subject, str]] = field(default_factory=set)  # with the rows' fingerprint
    _deaths: int = 0  # since a file was last finished

    def train(self) -> None:
        needed = {task.train.name: task.train for task in self.tasks if task.train}
        for number, build in enumerate(needed.values(), 1):
            tasks = [task for task in self.tasks if task.train and task.train.name == build.name]
            say(f"\nAdapter {number} of {len(needed)}, on {build.name}")
            try:
                training = training_of(tasks[0], build, self.out)
                if training.is_finished():
                    say(f"Skipped: {training.folder.adapter} is trained on these rows already.")
                else:
                    training.run()
            except FAILURES as error:
                self._fail(tasks, error)
                continue
            for task in tasks:
                task.cell.subject = training.folder.path.name
                task.cell.adapter_folder = str(training.folder.adapter.relative_to(self.out))

    def score(self, on_start: Callable[[], None]) -> None:
        """A failed server is started again, without the file that it died on or the adapter that it refused."""
        name = f"{self.tasks[0].runner.model}-{short_hash(self.tasks[0].host)[:6]}"
        with open_log(self.out) as log:
            for start in itertools.count(1):
                try:
                    command, work = self._command(), self._work(log)
                    on_start()
                    if not work:
                        say(f"No row is left to ask {command.models[0]}.")
                        return
                    with served(command, self.out / "logs" / f"{name}-{start}.log") as endpoint:
                        if self._ask(endpoint, work, log):
                            return
                except FAILURES as error:  # Each adapter's name is in its path, and in no other's.
                    named = [one for one in self.tasks if one.train and str(one.cell.subject) in str(error)]
                    self._fail(named or self.tasks, error)
                if not self.tasks:
                    return

    def _ask(self, endpoint: Endpoint, work: Sequence[tuple[Subject, RowFile]], log: AnswerLog) -> bool:
        """Whether the server lasted."""
        for subject, rows in work:
            try:
                asyncio.run(ask_all(endpoint, [subject], [rows], log))
            except FAILURES as error:
                self._deaths += 1
                self._blame(subject, rows, error)
                if self._deaths > RESTARTS:
                    self._fail(self.tasks, error)
                return False
            self._deaths = 0
        return True

    def _command(self) -> Command:
        """Also gives each cell the name and identity that its answers are logged under."""
        runner, model = self.tasks[0].runner, self.tasks[0].load_model()
        folders = {task.cell.subject: task.cell.adapter_folder for task in self.tasks if task.train}
        adapters = [Adapter(str(name), self.out / str(folder)) for name, folder in folders.items()]
        options = Options(
            self.engine,
            port=claim_port(),
            data=list(dict.fromkeys(rows.path for task in self.tasks for rows in self.files[task.test.name])),
            tensor_parallel=runner.tensor_parallel,
            data_parallel=runner.data_parallel,
            dtype=runner.dtype,
            max_lora_rank=rank_for(adapters),
        )
        command = serving_command(load_model(runner.model, runner.weights), adapters, options, like=model)
        local = fingerprint(Path(model.weights)) if Path(model.weights).is_dir() else None
        base, *tuned = own_subjects(command, model, adapters, runner.dtype or model.swift["torch_dtype"], local)
        for task in self.tasks:
            subject = next(one for one in tuned if one.name == task.cell.subject) if task.train else base
            task.cell.subject, task.cell.identity = subject.name, subject.identity
        return command

    def _work(self, log: AnswerLog) -> list[tuple[Subject, RowFile]]:
        """File by file, so that the server's caches still hold the images when the next adapter is asked."""
        by_file: dict[str, dict[Subject, RowFile]] = {}
        for task in self.tasks:
            for rows in self.files[task.test.name]:
                subject = Subject(str(task.cell.subject), str(task.cell.identity))
                by_file.setdefault(rows.fingerprint, {}).setdefault(subject, rows)
        work = [pair for pairs in by_file.values() for pair in pairs.items()]
        for subject, rows in work:
            log.add_evaluation(subject, rows)
        return [
            (subject, rows)
            for subject, rows in work
            if (subject, rows.fingerprint) not in self._spoilt and unanswered(log, subject, rows)
        ]

    def _blame(self, subject: Subject, rows: RowFile, error: Exception) -> None:
        say(f"Failed: {subject.name} on {rows.path}: {error}")
        self._spoilt.add((subject, rows.fingerprint))
        for task in self.tasks:
            if task.cell.subject == subject.name and rows.fingerprint in task.cell.rows:
                task.cell.error = str(error)

    def _fail(self, tasks: Sequence[Task], error: Exception) -> None:
        say(f"Failed: {error}")
        for task in tasks:
            task.cell.error = task.cell.error or str(error)
        failed = set(map(id, tasks))
        self.tasks = [task for task in self.tasks if id(task) not in failed]
