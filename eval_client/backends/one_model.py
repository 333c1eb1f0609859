"""Asks one model questions that are not rows and have no right answer, as `ccicl judge` and `ccicl draft` do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ccicl_core.consent import confirm
from ccicl_core.errors import EvalError
from ccicl_core.terminal import say
from eval_client.backends.protocol import Backend
from eval_client.cost.allowance import Allowance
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

    async def forecast(self, questions: Sequence[Question]) -> tuple[int, str]:
        """How many requests are left, and that in words."""
        (forecast,) = await self.backend.forecast([(self._set(questions),) * 2], AnswerLog(self.out))
        return forecast.requests, f"For {self.name} at {self.backend.address}: {sums([forecast])}"

    async def ask(self, questions: Sequence[Question], allowance: Allowance) -> list[Reply | None]:
        """A question whose request failed has no reply. Each reply carries all doubts about the model."""
        if await self.backend.may_upload():
            requests, words = await self.forecast(questions)
            if requests and allowance.ask_first and allowance.max_cost is None:
                advice = "Nothing was sent. To agree beforehand, add --yes or --max-cost USD."
                confirm(f"{words}\nThat uploads your pictures, at your cost.", advice)
            else:
                say(words)
        with open_log(self.out) as log:
            (subject,) = await self.backend.identify(log)
            await self.backend.answer([subject], [self._set(questions)], log)
            doubt = " ".join(doubts_about(log, subject, questions)) or None
            replies = [log.get(subject, question) for question in questions]
        allowance.spent += sum(reply.cost or 0 for reply in replies if reply)
        return [reply and replace(reply, doubt=doubt) for reply in replies]

    def _set(self, questions: Sequence[Question]) -> QuestionSet:
        return QuestionSet(self.out, tuple((question,) for question in questions))
