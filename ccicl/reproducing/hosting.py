"""The cells of one base model: each adapter is trained once, and one server answers for them all."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ccicl.ranks import Ranks
from ccicl.reproducing.builds import Build
from ccicl.reproducing.tasks import Task
from ccicl.run_folder import RunFolder
from ccicl.steps import FAILURES, own_subjects, served
from ccicl.training import Training, run_name
from ccicl.training_rows import TrainingRows
from engines.models import load_model
from engines.weights import fingerprint
from eval_client.asking import ask_all
from eval_client.log import AnswerLog, Subject, open_log, unanswered
from eval_client.questions import RowFile
from eval_client.terminal import say
from serve.adapters import Adapter
from serve.address import claim_port
from serve.commands import Command, Engine, Options, serving_command

RESTARTS = 3  # in a row, of a server that then finishes no file


def training_of(task: Task, build: Build, out: Path) -> Training:
    """Its folder is named after the settings and the rows, so every plan that needs it finds it."""
    model, rows = task.load_model(), TrainingRows.load(build.folder(out))
    folder = RunFolder(out / "adapters" / f"{run_name(model, rows)}-{build.label}")
    return Training(model, rows, folder, Ranks(task.runner.nproc_per_node), task.runner.max_length)


@dataclass
class Host:
    tasks: list[Task]
    files: Mapping[str, Sequence[RowFile]]  # by the build's name
    out: Path
    engine: Engine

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
        with open_log(self.out) as log:
            spoilt: set[tuple[Subject, str]] = set()
            restarts = 0
            while self.tasks:
                work: deque[tuple[Subject, RowFile]] = deque()
                is_up, count = False, 0
                try:
                    command = self._command()
                    work.extend(one for one in self._work(log) if (one[0], one[1].fingerprint) not in spoilt)
                    on_start()
                    if not (count := len(work)):
                        say(f"No row is left to ask {command.models[0]}.")
                        return
                    with served(command, self.out / "logs" / f"{self.tasks[0].runner.model}.log") as endpoint:
                        is_up = True
                        while work:
                            asyncio.run(ask_all(endpoint, [work[0][0]], [work[0][1]], log))
                            work.popleft()
                    return
                except FAILURES as error:
                    restarts = restarts + 1 if len(work) == count else 1
                    if is_up and work and restarts <= RESTARTS:
                        subject, rows = work[0]
                        spoilt.add((subject, rows.fingerprint))
                        self._blame(subject, rows, error)
                    else:
                        named = [one for one in self.tasks if one.train and str(one.cell.subject) in str(error)]
                        self._fail(named if named and not is_up else self.tasks, error)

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
        return [pair for pair in work if unanswered(log, *pair)]

    def _blame(self, subject: Subject, rows: RowFile, error: Exception) -> None:
        say(f"Failed: {error}\nStarting the server again, for the other files.")
        for task in self.tasks:
            if task.cell.subject == subject.name and rows.fingerprint in task.cell.rows:
                task.cell.error = str(error)

    def _fail(self, tasks: Sequence[Task], error: Exception) -> None:
        say(f"Failed: {error}")
        for task in tasks:
            task.cell.error = task.cell.error or str(error)
        failed = set(map(id, tasks))
        self.tasks = [task for task in self.tasks if id(task) not in failed]
