"""What all backends that run in this process share. They have no key, no tokens and no cost."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from eval_client.cost.forecasts import Forecast
from eval_client.log.answer_log import AnswerLog, Subject, unanswered
from eval_client.questions.question import QuestionSet


class InProcess(ABC):
    address: str
    reads_text, reads_clips = False, True
    is_hosted = False
    risk: str | None = None

    @abstractmethod
    async def identify(self, log: AnswerLog) -> list[Subject]: ...

    def check_key(self) -> None:  # noqa: B027 - There is none to check.
        pass

    def check_rows(self, files: Sequence[QuestionSet]) -> None:  # noqa: B027 - Any will do.
        pass

    async def may_upload(self) -> bool:
        return False

    async def adapters(self) -> list[str]:
        return []

    async def forecast(self, samples: Sequence[tuple[QuestionSet, QuestionSet]], log: AnswerLog) -> list[Forecast]:
        (subject,), forecasts = await self.identify(log), []
        for sample, _ in samples:
            pending = unanswered(log, subject, sample)
            images = len({image for question in pending for image in question.images})
            forecasts.append(Forecast(subject.name, sample.path, len(pending), images, 0, 0, None, None, measured=True))
        return forecasts

    def describe(self, forecasts: Sequence[Forecast]) -> str:
        return "\n".join(
            f"{forecast.data}: {forecast.requests:,} rows with {forecast.images:,} different images"
            for forecast in forecasts
        )
