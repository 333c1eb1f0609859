"""Puts multiple-choice questions about pictures to a model. Even a small one can answer those, and none can name a
class that is not on offer. As with rows, they are retried, priced, logged and never asked twice.
"""

import asyncio
import hashlib
import math
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from PIL import Image

from ccicl_core.cache import file_hash
from ccicl_core.errors import DataError, EvalError
from ccicl_core.files import write_whole
from ccicl_core.images import as_jpeg, scaled
from ccicl_core.parallel import for_each
from ccicl_core.terminal import say
from data_prep.building.multiple_choice import SUFFIX
from data_prep.files.text import inert
from data_prep.problems import InputReport
from data_prep.rows import IMAGE_TAG
from eval_client.backends.one_model import OneModel
from eval_client.backends.protocol import Backend
from eval_client.cost.allowance import Allowance
from eval_client.log.answer_log import LOG_NAME
from eval_client.questions.question import Question, digest_of
from eval_client.questions.reply import Reply

T = TypeVar("T")
LETTERS = string.ascii_uppercase
MAX_QUESTIONS = 500_000


class DryRun(Exception):
    """The forecast has been told, and nothing is to be asked."""


@dataclass(frozen=True)
class ChoiceQuery:
    name: str
    parts: Sequence[str | Path]  # text and stored pictures, in order
    options: Sequence[str]


@dataclass(frozen=True)
class Choice:
    place: int | None  # among the options; None if the reply gave none
    chances: Sequence[float] | None = None  # of each option, where the endpoint tells them

    @property
    def confidence(self) -> float | None:
        return self.chances[self.place] if self.chances and self.place is not None else None


@dataclass(frozen=True)
class Drafter:
    backend: Backend
    folder: Path  # for the pictures and the log
    image_size: int | None
    dry_run: bool
    encoding: str | None  # of the source's tables and file names
    allowance: Allowance

    @cached_property
    def model(self) -> OneModel:
        if not self.dry_run:
            self.backend.check_key()
        return asyncio.run(OneModel.reach(self.backend, self.folder))

    def reach(self) -> str:
        """Gives the model's name. Call it before any picture is read, so that a wrong endpoint fails at once."""
        return self.model.name

    def store(self, image: Image.Image, default_size: int) -> Path:
        size = self.image_size or default_size
        content = as_jpeg(scaled(image, size) if max(image.size) > size else image)
        path = self.folder / "media" / f"{hashlib.sha256(content).hexdigest()[:16]}.jpg"
        if not path.exists():
            write_whole(path, content)
        return path

    def ask(self, queries: Sequence[ChoiceQuery]) -> list[Choice]:
        """Raises unless every query has a reply, so that no draft is silently partial."""
        if not queries:
            return []
        questions = [_question(number, query) for number, query in enumerate(queries)]
        if self.dry_run:
            say(asyncio.run(self.model.forecast(questions))[1])
            raise DryRun
        replies = [reply for reply in asyncio.run(self.model.ask(questions, self.allowance)) if reply]
        if failed := len(questions) - len(replies):
            raise EvalError(f"{failed:,} questions got no reply; the same command asks only those")
        choices = list(map(_choice, queries, replies))
        if all(choice.place is None for choice in choices):
            raise EvalError(
                f"{self.model.name}: none of its {len(choices):,} replies chose an option, so nothing was written. "
                f"They are in {self.folder / LOG_NAME}. Try another model."
            )
        return choices


def prepared(
    things: Sequence[T], queries_of: Callable[[T], list[ChoiceQuery]], report: InputReport
) -> list[tuple[T, list[ChoiceQuery]]]:
    """A file that cannot be read is warned of, and left out."""
    found = []
    for thing, outcome in for_each(things, queries_of, "Files read"):
        if isinstance(outcome, DataError):
            report.warn(f"{outcome}; left out")
        else:
            found.append((thing, outcome))
    return found


def check_count(questions: int, source: object) -> None:
    if questions > MAX_QUESTIONS:
        raise DataError(
            f"{source}: needs {questions:,} questions, over the limit of {MAX_QUESTIONS:,}; draft it in parts"
        )


def _question(number: int, query: ChoiceQuery) -> Question:
    letters = LETTERS[: len(query.options)]
    text = "".join(IMAGE_TAG if isinstance(part, Path) else inert(part) for part in query.parts)
    options = (
        f"{letter}. {inert(' '.join(option.split()))}" for letter, option in zip(letters, query.options, strict=True)
    )
    name = f"{number} {query.name}".encode(errors="replace").decode()
    prompt = "\n".join([text, *options, SUFFIX]).encode(errors="replace").decode()
    pictures = [part for part in query.parts if isinstance(part, Path)]
    digest = digest_of(prompt, map(file_hash, pictures))
    return Question(prompt=prompt, images=tuple(map(str, pictures)), digest=digest, choices=list(letters), episode=name)


def _choice(query: ChoiceQuery, reply: Reply) -> Choice:
    letters = list(LETTERS[: len(query.options)])
    if letter := reply.answer(letters):
        chances = [math.exp(reply.logprobs.get(letter, -math.inf)) for letter in letters] if reply.logprobs else None
        return Choice(letters.index(letter), chances and [chance / sum(chances) for chance in chances])
    said = "" if reply.refused else reply.text.strip(" \n.*\"'").casefold()  # Some give the option's words.
    return Choice(next((place for place, option in enumerate(query.options) if option.casefold() == said), None))
