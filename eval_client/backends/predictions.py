"""Replies that another program wrote into a file, in the place of a model."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from jsonlines import InvalidLineError
from pydantic import BaseModel, Field

from ccicl_core.cache import file_hash
from ccicl_core.errors import DataError
from ccicl_core.files import read_jsonl
from ccicl_core.formats import why_unreadable
from ccicl_core.grouping import grouped
from ccicl_core.terminal import say
from data_prep.files.text import read_text
from data_prep.problems import InputReport, abridged
from eval_client.backends.function import MAX_REPLY_CHARACTERS
from eval_client.backends.in_process import InProcess
from eval_client.backends.protocol import BackendOptions
from eval_client.log.answer_log import AnswerLog, Subject
from eval_client.questions.question import QuestionSet
from eval_client.questions.reply import Reply

MAX_BYTES = 10**9
Key = tuple[str, str]  # an episode and a criterion


class _Prediction(BaseModel):
    episode: str
    criterion: str
    reply: str = Field(max_length=MAX_REPLY_CHARACTERS)


class PredictionsBackend(InProcess):
    reads_text = True

    def __init__(self, options: BackendOptions, file: Path) -> None:
        if options.endpoint or options.batch or len(options.models) > 1:
            raise ValueError("--predictions holds one model's replies, so it takes one --model and no --endpoint")
        self._file, self._name, self.address = file, next(iter(options.models), file.stem), "predictions"

    @cached_property
    def _replies(self) -> dict[Key, str]:
        lines = (line.encode() for line in read_text(self._file, MAX_BYTES, InputReport()).split("\n"))
        try:
            found = grouped(read_jsonl(lines, _Prediction), lambda one: (one.episode, one.criterion))
        except InvalidLineError as error:
            cause = why_unreadable(error.__cause__ or error, "not an object with episode, criterion and reply")
            raise DataError(f"{self._file}, line {error.lineno}: {cause}") from error
        if doubled := [key for key, alike in found.items() if len(alike) > 1]:
            raise DataError(self._naming(doubled, "are there more than once"))
        return {key: one.reply for key, (one,) in found.items()}

    def check_rows(self, files: Sequence[QuestionSet]) -> None:
        rows, *others = files
        if others:
            raise DataError(f"{self._file}: holds the replies to one file of rows; name that with --data")
        known = {(question.episode, question.criterion) for question in rows.questions}
        if unknown := [key for key in self._replies if key not in known]:
            raise DataError(self._naming(unknown, f"are not in {rows.path}"))

    async def models(self) -> list[str]:
        return [self._name]

    async def identify(self, log: AnswerLog) -> list[Subject]:
        return [Subject(self._name, f"{self.address} {file_hash(self._file)[:16]}")]

    async def answer(self, subjects: Sequence[Subject], sets: Sequence[QuestionSet], log: AnswerLog) -> None:
        (subject,), (sample,) = subjects, sets
        asked = {(question.episode, question.criterion): question for question in sample.questions}
        if missing := [key for key in asked if key not in self._replies]:
            say(f"Warning: {self._naming(missing, 'are missing')}")
        for key, question in asked.items():
            if key in self._replies and not log.get(subject, question):
                log.add(subject, sample.path, question, Reply(self._replies[key].strip()))

    def _naming(self, keys: Sequence[Key], trouble: str) -> str:
        names = abridged([f"{episode}, criterion {criterion}" for episode, criterion in keys])
        return "\n  - ".join([f"{self._file}: {len(keys):,} row(s) {trouble}:", *names])
