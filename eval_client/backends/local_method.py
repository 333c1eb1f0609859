"""What all methods that run in this process share. They have no key, no tokens and no cost."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby

from data_prep.specs.wording import Words
from eval_client.backends.protocol import BackendOptions
from eval_client.cost.forecasts import Forecast
from eval_client.log.answer_log import AnswerLog, Subject, announce, unanswered
from eval_client.questions.question import Question, QuestionSet
from eval_client.questions.reply import Reply


def by_images(questions: Sequence[Question]) -> list[list[Question]]:
    """An episode's questions share their images, which need then be read only once."""
    return [list(some) for _, some in groupby(questions, lambda question: question.images)]


class InProcess(ABC):
    address: str
    reads_text, reads_clips = False, True
    is_hosted = False
    risk: str | None = None

    @abstractmethod
    async def identify(self, log: AnswerLog) -> list[Subject]: ...

    def check_key(self) -> None:  # noqa: B027 - There is none to check.
        pass

    async def may_upload(self) -> bool:
        return False

    async def forecast(self, samples: Sequence[tuple[QuestionSet, QuestionSet]], log: AnswerLog) -> list[Forecast]:
        (subject,), forecasts = await self.identify(log), []
        for sample, _ in samples:
            pending = unanswered(log, subject, sample)
            images = len({image for question in pending for image in question.images})
            forecasts.append(Forecast(subject.name, sample.path, len(pending), images, 0, 0, None, None, measured=True))
        return forecasts

    def describe(self, forecasts: Sequence[Forecast]) -> str:
        return "\n".join(f"{one.data}: {one.requests:,} rows with {one.images:,} different images" for one in forecasts)


class LocalMethod(InProcess):
    """Its `address` is its name in METHODS."""

    @abstractmethod
    def version(self) -> str:
        """Must change whenever the answers may: logged ones are reused for the same version only."""

    @abstractmethod
    def replies(self, questions: Sequence[Question]) -> Generator[tuple[Question, Reply], None, None]:
        """Each says Yes or No, whatever the row's wording, and is logged as it is yielded."""

    def __init__(self, options: BackendOptions) -> None:
        if len(options.endpoint) > 1 or options.batch or {*options.models} - {self.address}:
            raise ValueError(f"{self.address} runs here, so it takes no other endpoint, no --model and no --batch")

    async def models(self) -> list[str]:
        self.version()  # It may need weights that are missing.
        return [self.address]

    async def identify(self, log: AnswerLog) -> list[Subject]:
        return [Subject(self.address, f"{self.address} {self.version()}")]

    async def answer(self, subjects: Sequence[Subject], sets: Sequence[QuestionSet], log: AnswerLog) -> None:
        (subject,) = subjects
        for questions in sets:
            with closing(self.replies(announce(log, subject, questions))) as replies:
                for question, reply in replies:
                    log.add(subject, questions.path, question, _reworded(reply, question.words))
                    await asyncio.sleep(0)  # Ctrl-C arrives as a cancellation.


def _reworded(reply: Reply, words: Words | None) -> Reply:
    return replace(reply, text=words[reply.text == "No"]) if words else reply
