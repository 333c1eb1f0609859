"""Asks one model questions that are not rows and have no right answer, as `ccicl judge` and `ccicl draft` do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ccicl_core.errors import EvalError
from ccicl_core.terminal import say
from eval_client.backends.protocol import Backend
from eval_client.cost.forecasts import sums
from eval_client.log.answer_log import AnswerLog, open_log
from eval_client.log.doubts import doubts_about
from eval_client.questions.question import Question, QuestionSet
from eval_client.questions.reply import Reply


@dataclass(frozen=True)
class OneModel:
    backend: Backend
    name: str
    out: Path  # for the log, so that no question is asked twice

    @classmethod
    async def reach(cls, backend: Backend, out: Path) -> Self:
        name, *others = await backend.models()
        if others:
            raise EvalError(f"{backend.address} serves {', '.join([name, *others])}; choose one with --model")
        return cls(backend, name, out)

    async def tell_forecast(self, questions: Sequence[Question]) -> None:
        forecasts = await self.backend.forecast([(self._set(questions),) * 2], AnswerLog(self.out))
        say(f"For {self.name} at {self.backend.address}: {sums(forecasts)}")

    async def ask(self, questions: Sequence[Question]) -> list[Reply | None]:
        """A question whose request failed has no reply. Each reply carries all doubts about the model."""
        if self.backend.is_hosted:
            await self.tell_forecast(questions)
        with open_log(self.out) as log:
            (subject,) = await self.backend.identify(log)
            await self.backend.answer([subject], [self._set(questions)], log)
            doubt = " ".join(doubts_about(log, subject, questions)) or None
            return [(reply := log.get(subject, question)) and replace(reply, doubt=doubt) for question in questions]

    def _set(self, questions: Sequence[Question]) -> QuestionSet:
        return QuestionSet(self.out, tuple((question,) for question in questions))
