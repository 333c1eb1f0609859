"""One model's pass over some questions, shared among the replicas."""

import asyncio
import random
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from ccicl_core.terminal import say
from eval_client.chat.request_errors import DoesNotFit, RequestError, ServerDown, TransientError
from eval_client.cost.budget import Budget
from eval_client.log.answer_log import AnswerLog, Subject
from eval_client.questions.question import Question
from eval_client.running.failure_summary import FailureSummary
from eval_client.running.replica import Replica
from eval_client.running.reply_checks import ReplyChecks

GIVE_UP_AFTER = 50  # rows in a row that failed all their attempts, on a server that answers other requests


@dataclass(frozen=True)
class Session:
    """What all the rounds of one run share."""

    replicas: Sequence[Replica]
    subjects: Sequence[Subject]
    log: AnswerLog
    budget: Budget
    checks: ReplyChecks


class Round:
    """An episode's rows go to one replica, whose caches then hold the images.

    They go in turn, except to vLLM. Its cache is smaller than its queue, so there they must wait side by side.
    """

    def __init__(
        self,
        session: Session,
        subject: Subject,
        data: Path,
        failures: FailureSummary,
        advance: Callable[[int], None] | None = None,
    ) -> None:
        self.session, self.subject, self.data, self.failures = session, subject, data, failures
        self.advance = advance or (lambda steps: None)
        self.answered = 0
        self.unlucky: list[tuple[Question, TransientError]] = []
        self.gave_up = False
        self._streak = 0
        self._waiting: deque[list[Question]] = deque()
        self._busy: dict[Replica, int] = dict.fromkeys(session.replicas, 0)
        self._changed = asyncio.Event()

    @property
    def is_failing(self) -> bool:
        return self._streak > 0

    async def ask(self, questions: Iterable[Question]) -> None:
        """May be called again with more. None is in flight once it returns."""
        self._waiting.extend(list(rows) for _, rows in groupby(questions, lambda question: question.episode))
        try:
            async with asyncio.TaskGroup() as group:
                feeders = [group.create_task(self._keep_fed(replica)) for replica in self.session.replicas]
                await self._until(lambda: not any(self._busy.values()) and (self.gave_up or not self._waiting))
                for feeder in feeders:
                    feeder.cancel()
        except ExceptionGroup as errors:
            raise _first(errors) from None

    async def _keep_fed(self, replica: Replica) -> None:
        while True:
            await replica.come_back(self.session.subjects)
            try:
                await self._feed(replica)
            except ExceptionGroup as errors:
                down, others = errors.split(ServerDown)
                replica.is_up = False
                if others or not any(replica.is_up for replica in self.session.replicas):
                    raise _first(others or errors) from None
                say(f"Warning: {_first(down or errors)}. Going on with the other replicas.")

    async def _feed(self, replica: Replica) -> None:
        def has_room() -> bool:
            # A row that waits to be retried keeps its place, or a server that turns rows away would be sent them all.
            return bool(self._waiting) and not self.gave_up and self._busy[replica] < replica.throttle.limit

        def finished(episode: list[Question]) -> Callable[[object], None]:
            def hand_back(task: object) -> None:
                if episode:
                    self._waiting.appendleft(episode)
                self._busy[replica] -= 1
                self._changed.set()

            return hand_back

        async with asyncio.TaskGroup() as group:
            group.create_task(replica.watch())
            while True:
                await self._until(has_room)
                episode = self._waiting.popleft()
                for rows in [[question] for question in episode] if self.subject.is_on_vllm else [episode]:
                    self._busy[replica] += 1
                    group.create_task(self._ask_episode(replica, rows)).add_done_callback(finished(rows))
                await asyncio.sleep(0)  # The other replicas take turns.

    async def _ask_episode(self, replica: Replica, episode: list[Question]) -> None:
        while episode:
            question = episode[0]
            try:
                async with self.session.budget.spending(self.subject, self.data, question):
                    reply = await replica.ask(self.subject.name, question)
                    reply = self.session.budget.charge(self.subject, self.data, question, reply)
            except RequestError as error:
                self._failed(question, error)
            else:
                self.session.log.add(self.subject, self.data, question, reply)
                self.session.checks.note(self.subject, question, reply)
                self.answered += 1
                self._streak = 0
                self.advance(1)
            del episode[0]

    def _failed(self, question: Question, error: RequestError) -> None:
        if isinstance(error, TransientError):
            self.unlucky.append((question, error))
        else:
            self.failures.add(question, error)
            self.advance(1)
        if not isinstance(error, DoesNotFit):
            self._streak += 1
            self.gave_up |= self._streak >= GIVE_UP_AFTER
            if self._streak == GIVE_UP_AFTER // 2:  # Else a block of bad rows would hide those behind it on every run.
                self._waiting = deque(random.sample(list(self._waiting), len(self._waiting)))

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()


def _first(errors: ExceptionGroup[Exception]) -> Exception:
    error = errors.exceptions[0]
    return _first(error) if isinstance(error, ExceptionGroup) else error
