"""The cells of one base model: each adapter is trained once, and one server answers for them all."""

import asyncio
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from ccicl.experiments.builds import Build
from ccicl.experiments.identity import base_identity
from ccicl.experiments.layout import Layout
from ccicl.experiments.tasks import Task
from ccicl.training.training import Training
from ccicl_core.cache import short_hash
from ccicl_core.engines.flag_values import Engine
from ccicl_core.engines.models import load_model
from ccicl_core.errors import FAILURES
from ccicl_core.terminal import say
from eval_client.chat.endpoints import Endpoint, resolve_endpoint
from eval_client.log.answer_log import AnswerLog, Subject, open_log, unanswered
from eval_client.questions.row_file import RowFile
from eval_client.running.scheduler import ask_all
from serve.adapters import Adapter
from serve.address import api_key, claim_port
from serve.engine_command import Command, ServeOptions, serving_command
from serve.server import serving

RESTARTS = 3  # in a row, of a server that then finishes no file
Work = list[tuple[list[Subject], RowFile]]  # each file, with the models that it is still to be put to


@contextmanager
def served(command: Command, log: Path) -> Iterator[Endpoint]:
    with serving(command, log):
        yield replace(resolve_endpoint(command.address.url), key=api_key())


@dataclass
class LocalModel:
    tasks: list[Task]
    files: Mapping[str, Sequence[RowFile]]  # by the build's name
    layout: Layout
    engine: Engine
    fail: Callable[[Sequence[Task], Exception], None]
    training_of: Callable[[Task, Build], Training]
    _given_up: set[tuple[Subject, str]] = field(default_factory=set)  # with the rows' fingerprint
    _deaths: int = 0  # since a file was last finished
    _has_died: bool = False

    def train(self) -> None:
        needed = {task.adapter: task.train for task in self.tasks if task.train}
        for number, (adapter, build) in enumerate(needed.items(), 1):
            tasks = [task for task in self.tasks if task.adapter == adapter]
            say(f"\nAdapter {number} of {len(needed)}, on {self.layout.data(build)}")
            try:
                training = self.training_of(tasks[0], build)
                if training.is_finished():
                    say(f"Skipped: {training.folder.adapter} is trained on these rows already.")
                else:
                    training.run()
            except FAILURES as error:
                self._drop(tasks, error)
                continue
            for task in tasks:
                task.cell.subject = self.layout.adapter_name(training)
                task.cell.adapter_folder = str(training.folder.adapter.relative_to(self.layout.out))

    def score(self, on_start: Callable[[], None]) -> None:
        """A failed server is started again, without the file that it died on or the adapter that it refused."""
        with open_log(self.layout.out) as log:
            for start in itertools.count(1):
                if not self.tasks:
                    return
                name = f"{self.tasks[0].load_model().name}-{short_hash(self.tasks[0].server)[:6]}-{start}"
                try:
                    command, work = self._command(log), self._work(log)
                    on_start()
                    if not work:
                        say(f"Skipped: no row is left to ask {command.models[0]}.")
                        return
                    with served(command, self.layout.server_log(name)) as endpoint:
                        if self._ask(endpoint.with_request(self.tasks[0].runner.request), work, log):
                            return
                except FAILURES as error:  # Each adapter's name is in its path, and in no other's.
                    named = [task for task in self.tasks if task.train and str(task.cell.subject) in str(error)]
                    self._drop(named or self.tasks, error)

    def _ask(self, endpoint: Endpoint, work: Work, log: AnswerLog) -> bool:
        """Whether the server lasted. vLLM is quicker if models take turns, but a crash then has no one cause."""
        for subjects, rows in work:
            take_turns = subjects[0].is_on_vllm and not self._has_died
            for group in [subjects] if take_turns else [[subject] for subject in subjects]:
                try:
                    asyncio.run(ask_all(endpoint, group, [rows], log))
                except FAILURES as error:
                    self._died(group if len(group) == 1 else [], rows, error)
                    return False
                self._deaths = 0
        return True

    def _died(self, blamed: Sequence[Subject], rows: RowFile, error: Exception) -> None:
        self._deaths, self._has_died = self._deaths + 1, True
        self._given_up |= {(subject, rows.fingerprint) for subject in blamed}
        self.fail(
            [task for task in self.tasks if task.cell.logged_as in blamed and rows.fingerprint in task.cell.rows], error
        )
        if self._deaths > RESTARTS:
            self._drop(self.tasks, error)

    def _command(self, log: AnswerLog) -> Command:
        """Also gives each cell the name and identity that its answers are logged under."""
        runner, model = self.tasks[0].runner, self.tasks[0].load_model()
        folders = {task.cell.subject: task.cell.adapter_folder for task in self.tasks if task.train}
        adapters = {name: Adapter(str(name), self.layout.out / str(folder)) for name, folder in folders.items()}
        options = ServeOptions(
            self.engine,
            port=claim_port(),
            data=list(dict.fromkeys(rows.path for task in self.tasks for rows in self.files[task.test.name])),
            tensor_parallel=runner.tensor_parallel,
            data_parallel=runner.data_parallel,
            dtype=runner.dtype,
        )
        command = serving_command(load_model(runner.model, runner.weights), list(adapters.values()), options, model)
        base = base_identity(command.engine, model, runner, log)
        digests = {name: adapter.digest for name, adapter in adapters.items()}
        for task in self.tasks:
            task.cell.identity = f"{base} {digests[task.cell.subject]}" if task.train else base
            task.cell.subject = task.cell.subject if task.train else model.weights
        return command

    def _work(self, log: AnswerLog) -> Work:
        """File by file, so that the server's caches still hold the images when the next adapter is asked."""
        by_file: dict[str, tuple[dict[Subject, None], RowFile]] = {}
        for task in self.tasks:
            for rows in self.files[task.test.name]:
                subject = Subject(str(task.cell.subject), str(task.cell.identity))
                by_file.setdefault(rows.fingerprint, ({}, rows))[0][subject] = None
        work = []
        for subjects, rows in by_file.values():
            for subject in subjects:
                log.add_evaluation(subject, rows)
            left = [subject for subject in subjects if (subject, rows.fingerprint) not in self._given_up]
            if left := [subject for subject in left if unanswered(log, subject, rows)]:
                work.append((left, rows))
        return work

    def _drop(self, tasks: Sequence[Task], error: Exception) -> None:
        self.fail(tasks, error)
        failed = set(map(id, tasks))
        self.tasks = [task for task in self.tasks if id(task) not in failed]
