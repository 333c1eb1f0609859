"""Keeps count of what replies cost, and stops a run at its limit."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from ccicl_core.errors import EvalError
from eval_client.cost.prices import Pricing, dollars
from eval_client.log.answer_log import AnswerLog, Subject
from eval_client.questions.question import Question, QuestionSet
from eval_client.questions.reply import Reply


class OverBudget(EvalError):
    """The next request would pass the limit. None is in flight."""


class Budget:
    def __init__(self, pricing: Pricing, limit: float | None = None) -> None:
        self.pricing, self.limit = pricing, limit
        self.spent = self.spent_before = 0.0
        self._dearest: dict[tuple[Subject, Path], Reply] = {}
        self._reserved: list[float] = []
        self._freed = asyncio.Event()

    def count_logged(self, log: AnswerLog, subjects: Sequence[Subject], files: Sequence[QuestionSet]) -> None:
        """The limit is on the whole job, so that a script which restarts it cannot spend it again and again."""
        for subject in subjects:
            logged = {question.digest: (rows.path, question) for rows in files for question in rows.questions}
            for data, question in logged.values():
                if reply := log.get(subject, question):
                    self.charge(subject, data, question, reply)
        self.spent_before = self.spent

    def charge(self, subject: Subject, data: Path, question: Question, reply: Reply) -> Reply:
        """The reply with its cost."""
        reply = replace(reply, cost=self.pricing.cost(subject.name, question, reply))
        self._count(subject, data, reply)
        return reply

    def is_measured(self, subject: Subject, data: Path) -> bool:
        return (subject, data) in self._dearest

    def likely(self, subject: Subject, data: Path, question: Question) -> float:
        """As much as the dearest reply to this file so far, or else the estimate."""
        price, dearest = self.pricing.price(subject.name), self._dearest.get((subject, data))
        if dearest:
            return self.pricing.cost(subject.name, question, replace(dearest, cost=None)) or 0
        return price.of(*self.pricing.tokens(subject.name, question)) if price else 0

    def at_worst(self, subject: Subject, data: Path, question: Question) -> float:
        """If the reply runs to the token cap."""
        price = self.pricing.price(subject.name)
        return self.likely(subject, data, question) + (price.of(0, self.pricing.token_cap(question)) if price else 0)

    def over(self, cost: float) -> OverBudget:
        return OverBudget(
            f"stopped at --max-cost {self.limit:g}: these rows have cost {dollars(self.spent)} so far, and the next "
            f"would cost about {dollars(cost)}. Run this again with a higher limit to go on."
        )

    @asynccontextmanager
    async def spending(self, subject: Subject, data: Path, question: Question) -> AsyncIterator[None]:
        """Requests overlap only while all of them could run to the cap. Near the limit they go one by one."""
        if self.limit is None:
            yield
            return
        while self._reserved and not (
            self.is_measured(subject, data)
            and self.spent + sum(self._reserved) + self.at_worst(subject, data, question) <= self.limit
        ):
            self._freed.clear()
            await self._freed.wait()
        if self.spent + (likely := self.likely(subject, data, question)) > self.limit:
            raise self.over(likely)
        self._reserved.append(worst := self.at_worst(subject, data, question))
        try:
            yield
        finally:
            self._reserved.remove(worst)
            self._freed.set()

    def _count(self, subject: Subject, data: Path, reply: Reply) -> None:
        if reply.cost:
            self.spent += reply.cost
            if reply.cost >= (self._dearest.get((subject, data), reply).cost or 0):
                self._dearest[subject, data] = reply
