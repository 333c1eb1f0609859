"""A user's own Python function, plain or async, in the place of a model."""

import asyncio
import inspect
import io
import math
import sys
import uuid
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real

from PIL import Image

from ccicl_core.cache import short_hash
from ccicl_core.commands import FUNCTION
from ccicl_core.errors import EvalError
from ccicl_core.images import decode
from ccicl_core.terminal import progress, say
from ccicl_core.users_code import error_in_words, load_function, source_hash
from eval_client.backends.in_process import InProcess
from eval_client.backends.protocol import BackendOptions
from eval_client.log.answer_log import AnswerLog, Subject, announce
from eval_client.questions import question as asked
from eval_client.questions.reply import Reply

ASYNC_CONCURRENCY = 8
GIVE_UP_AFTER = 5  # failures in a row
MAX_REPLY_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Shot:
    images: tuple[Image.Image, ...]  # one picture, or a clip's frames; none if the shot is given as text
    label: str


@dataclass(frozen=True)
class Question:
    """What a model is shown, and nothing else."""

    shots: tuple[Shot, ...]
    images: tuple[Image.Image, ...]  # of the query
    text: str  # the whole prompt, with <image> in the place of each picture
    system: str | None
    answers: tuple[str, ...]  # the replies to choose from: the words for Yes and for No, or letters


Function = Callable[[Question], str | float | Awaitable[str | float]]


def endpoint_of(function: Function) -> str:
    named = function.func if isinstance(function, partial) else function
    name = getattr(named, "__name__", type(named).__name__).strip("<>")
    return f"{FUNCTION}{getattr(named, '__module__', '')}:{name}"


class FunctionBackend(InProcess):
    reads_text = True

    def __init__(self, options: BackendOptions) -> None:
        self.options, self.address = options, options.endpoint[0]
        self._module, _, self._name = self.address.removeprefix(FUNCTION).rpartition(":")
        if len(options.endpoint) > 1 or len(options.models) > 1 or options.batch:
            raise ValueError(f"{self.address} runs here, so it takes no other endpoint, no --batch and one --model")
        if not (self._module and self._name):
            raise ValueError(f"--endpoint {self.address}: expected {FUNCTION}MODULE:FUNCTION")
        self.risk = f"run the Python code of {self.address}"

    @cached_property
    def _function(self) -> Function:
        try:
            function: Function = self.options.function or load_function(self._module, self._name)
        except (Exception, SystemExit) as error:
            raise EvalError(f"{self.address} cannot be loaded: {error_in_words(error)}") from error
        if not callable(function):
            raise EvalError(f"{self.address} is not a function")
        return function

    @cached_property
    def _identity(self) -> str:
        """Nothing shows what else a function depends on, so only one with a `version` can be known again."""
        if (version := getattr(self._function, "version", None)) is None:
            return f"{self.address} run {uuid.uuid4().hex[:8]}"
        return f"{self.address} {short_hash(version, source_hash(self._function))}"

    async def models(self) -> list[str]:
        _ = self._function
        return list(self.options.models or [self._name])

    async def identify(self, log: AnswerLog) -> list[Subject]:
        subject = Subject((await self.models())[0], self._identity)
        others = sum(count for other, count in log.counts.items() if other.name == subject.name)
        if others and not log.counts[subject]:
            say(
                f"{others:,} answers of {subject.name} are not reused. That needs the same file and the same `version`."
            )
        return [subject]

    async def answer(self, subjects: Sequence[Subject], sets: Sequence[asked.QuestionSet], log: AnswerLog) -> None:
        for questions in sets:
            await self._ask_all(subjects[0], questions, log)

    async def _ask_all(self, subject: Subject, questions: asked.QuestionSet, log: AnswerLog) -> None:
        pending, failures = announce(log, subject, questions), 0
        is_async = any(map(inspect.iscoroutinefunction, (self._function, type(self._function).__call__)))
        count = self.options.concurrency or (ASYNC_CONCURRENCY if is_async else 1)

        async def work(left: Iterator[asked.Question]) -> None:
            nonlocal failures
            for question in left:
                shown = _shown(question)
                try:
                    reply = await self._ask(shown, threads)
                except Exception as error:
                    problem = f"{subject.name} failed on {question.episode}: {error_in_words(error)}"
                    if (failures := failures + 1) >= GIVE_UP_AFTER:
                        raise EvalError(f"{problem}. That makes {GIVE_UP_AFTER} in a row.") from error
                    say(problem)
                else:
                    failures = 0
                    log.add(subject, questions.path, question, reply)
                advance(1)

        with ThreadPoolExecutor(count) as threads, progress("Rows answered", len(pending)) as advance:
            workers = [asyncio.create_task(work(left)) for left in [iter(pending)] * count]
            try:
                await asyncio.gather(*workers)
            finally:
                for worker in workers:
                    worker.cancel()

    async def _ask(self, question: Question, threads: ThreadPoolExecutor) -> Reply:
        """A plain function gets a thread, so that it may run an event loop of its own."""
        text = await asyncio.get_running_loop().run_in_executor(threads, self._function, question)
        if inspect.isawaitable(text):
            text = await asyncio.wait_for(text, self.options.timeout)
        if isinstance(text, Real) and not isinstance(text, bool) and question.shots:
            return _of_probability(float(text), question.answers)
        if not isinstance(text, str):
            raise TypeError(f"it returned {type(text).__name__}, not text such as '{question.answers[0]}'")
        if len(text) > MAX_REPLY_CHARACTERS:
            raise ValueError(f"its reply is over the limit of {MAX_REPLY_CHARACTERS:,} characters")
        return Reply(text.encode(errors="replace").decode().strip())


def _of_probability(of_yes: float, words: Sequence[str]) -> Reply:
    if not 0 <= of_yes <= 1:
        raise ValueError(f"it returned {of_yes}, and a probability is from 0 to 1")
    chances = {"Yes": of_yes, "No": 1 - of_yes}
    logprobs = {label: math.log(max(chance, sys.float_info.min)) for label, chance in chances.items()}
    return Reply(words[of_yes < 0.5], logprobs=logprobs)


def _shown(question: asked.Question) -> Question:
    """The pictures are decoded from bytes, and so do not know their files' names."""
    named = zip(question.read_images(), question.images, strict=True)
    images = tuple(decode(io.BytesIO(content), name).image for content, name in named)
    each, (yes, no) = question.frames if question.has_pictured_shots else 0, question.words or ("Yes", "No")
    shots = tuple(
        Shot(images[place * each : (place + 1) * each], yes if label == "Yes" else no)
        for place, label in enumerate(question.shot_labels)
    )
    answers = tuple(question.choices or (yes, no))
    return Question(shots, images[len(shots) * each :], question.text, question.system, answers)
