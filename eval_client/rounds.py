"""One pass over some questions, shared among the replicas."""

import asyncio
import random
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from eval_client.budget import Budget
from eval_client.errors import RequestError, ServerDown, TooLong, TransientError
from eval_client.failures import Failures
from eval_client.log import AnswerLog, Subject
from eval_client.oversight import Oversight
from eval_client.questions import Question
from eval_client.replica import Replica
from eval_client.terminal import say

GIVE_UP_AFTER = 50  # of a model's rows in a row that failed all their attempts, on a server that answers other requests
Turn = tuple[Subject, Question]


@dataclass(frozen=True)
class Run:
    replicas: Sequence[Replica]
    subjects: Sequence[Subject]
    log: AnswerLog
    budget: Budget
    oversight: Oversight

    @cached_property
    def is_on_vllm(self) -> bool:
        return all(subject.is_on_vllm for subject in self.subjects)


class Round:
    """An episode's rows go to one replica, whose caches then hold the images.

    They go in turn, except to vLLM. Its cache is smaller than its queue, so there they must wait side by side.
    """

    def __init__(
        self, run: Run, data: Path, failures: Mapping[Subject, Failures], advance: Callable[[int], None] | None = None
    ) -> None:
        self.run, self.data, self.failures = run, data, failures
        self.advance = advance or (lambda steps: None)
        self.answered: set[Subject] = set()
        self.unlucky: dict[Subject, list[tuple[Question, TransientError]]] = defaultdict(list)
        self.given_up: set[Subject] = set()
        self._streaks: Counter[Subject] = Counter()
        self._waiting: deque[list[Turn]] = deque()
        self._busy: dict[Replica, int] = dict.fromkeys(run.replicas, 0)
        self._changed = asyncio.Event()

    async def ask(self, episodes: Iterable[list[Turn]]) -> None:
        self._waiting.extend(episodes)
        try:
            async with asyncio.TaskGroup() as group:
                feeders = [group.create_task(self._keep_fed(replica)) for replica in self.run.replicas]
                await self._until(lambda: not any(self._busy.values()) and not self._waiting)
                for feeder in feeders:
                    feeder.cancel()
        except ExceptionGroup as errors:
            raise _first(errors) from None

    async def _keep_fed(self, replica: Replica) -> None:
        while True:
            await replica.come_back(self.run.subjects)
            try:
                await self._feed(replica)
            except ExceptionGroup as errors:
                down, others = errors.split(ServerDown)
                replica.is_up = False
                if others or not any(one.is_up for one in self.run.replicas):
                    raise _first(others or errors) from None
                say(f"Warning: {_first(down or errors)}. Going on with the other replicas.")

    async def _feed(self, replica: Replica) -> None:
        def has_room() -> bool:
            # A row that waits to be retried keeps its place, or a server that turns rows away would be sent them all.
            return bool(self._waiting) and self._busy[replica] < replica.throttle.limit

        def finished(turns: list[Turn]) -> Callable[[object], None]:
            def hand_back(task: object) -> None:
                if turns:
                    self._waiting.appendleft(turns)
                self._busy[replica] -= 1
                self._changed.set()

            return hand_back

        async with asyncio.TaskGroup() as group:
            group.create_task(replica.watch())
            while True:
                await self._until(has_room)
                episode = self._waiting.popleft()
                for turns in [[turn] for turn in episode] if self.run.is_on_vllm else [episode]:
                    self._busy[replica] += 1
                    group.create_task(self._ask_in_turn(replica, turns)).add_done_callback(finished(turns))
                await asyncio.sleep(0)  # The other replicas take turns.

    async def _ask_in_turn(self, replica: Replica, turns: list[Turn]) -> None:
        while turns:
            subject, question = turns[0]
            if subject not in self.given_up:
                await self._ask_row(replica, subject, question)
            del turns[0]

    async def _ask_row(self, replica: Replica, subject: Subject, question: Question) -> None:
        try:
            async with self.run.budget.spending(subject, self.data, question):
                reply = await replica.ask(subject.name, question)
                reply = self.run.budget.charge(subject, self.data, question, reply)
        except RequestError as error:
            self._failed(subject, question, error)
        else:
            self.run.log.add(subject, self.data, question, reply)
            self.run.oversight.note(subject, question, reply)
            self.answered.add(subject)
            self._streaks[subject] = 0
            self.advance(1)

    def _failed(self, subject: Subject, question: Question, error: RequestError) -> None:
        if isinstance(error, TransientError):
            self.unlucky[subject].append((question, error))
        else:
            self.failures[subject].add(question, error)
            self.advance(1)
        if not isinstance(error, TooLong):
            self._streaks[subject] += 1
            if self._streaks[subject] >= GIVE_UP_AFTER:
                self.given_up.add(subject)
            elif self._streaks[subject] == GIVE_UP_AFTER // 2:  # Else a block of bad rows would hide those behind it.
                self._waiting = deque(random.sample(list(self._waiting), len(self._waiting)))

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()


def _first(errors: ExceptionGroup[Exception]) -> Exception:
    error = errors.exceptions[0]
    return _first(error) if isinstance(error, ExceptionGroup) else error
