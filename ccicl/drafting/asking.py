"""Puts multiple-choice questions about pictures to a model. Even a small one can answer those, and none can name a
class that is not on offer. They go through eval_client, so they are retried, priced, logged and never asked twice.
"""

import asyncio
import hashlib
import math
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from PIL import Image

from data_prep.cache import write_whole
from data_prep.choices import SUFFIX
from data_prep.errors import DataError
from data_prep.media import as_jpeg, scaled
from data_prep.parallel import for_each
from data_prep.report import Report
from data_prep.rows import IMAGE_TAG, Message, Meta, Row
from data_prep.text import inert
from eval_client.errors import EvalError
from eval_client.forecasts import sums
from eval_client.job import Job
from eval_client.log import AnswerLog, Subject
from eval_client.replies import Reply
from eval_client.terminal import say

T = TypeVar("T")
LETTERS = string.ascii_uppercase
MAX_QUESTIONS = 500_000


class DryRun(Exception):
    """The forecast has been told, and nothing is to be asked."""


@dataclass(frozen=True)
class Query:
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
    job: Job  # Its `out` holds the pictures, the rows and the log.
    image_size: int | None
    dry_run: bool

    @property
    def model(self) -> str:
        return self.job.models[0]

    def reached(self) -> "Drafter":
        """With its one model named. It fails before any picture is read."""
        if not self.dry_run:
            self.job.check_key()
        _, model = asyncio.run(self.job.one_model())
        return replace(self, job=replace(self.job, models=[model.name]))

    def store(self, image: Image.Image, default_size: int) -> Path:
        size = self.image_size or default_size
        content = as_jpeg(scaled(image, size) if max(image.size) > size else image)
        path = self.job.out / "media" / f"{hashlib.sha256(content).hexdigest()[:16]}.jpg"
        if not path.exists():
            write_whole(path, content)
        return path

    def ask(self, queries: Sequence[Query]) -> list[Choice]:
        """Raises unless every query has a reply, so that no draft is silently partial."""
        if not queries:
            return []
        file = self.job.out / "questions.jsonl"
        write_whole(file, b"".join(_row(number, query).as_line() for number, query in enumerate(queries)))
        job = replace(self.job, data=[file])
        if job.is_hosted or self.dry_run:
            say(f"For {self.model} at {job.target.url}: {sums(asyncio.run(job.forecast()))}")
        if self.dry_run:
            raise DryRun
        (result,), ending = asyncio.run(job.run())
        if ending or result.failed:
            raise ending or EvalError(f"{result.failed:,} questions got no reply; the same command asks only those")
        log = AnswerLog(job.out)
        asked = next(one for one in reversed(log.evaluations) if (one.model, one.data) == (self.model, str(file)))
        replies = (log.get(Subject(asked.model, asked.identity), one) for one in job.files[0].questions)
        choices = [_choice(query, reply) for query, reply in zip(queries, replies, strict=True)]
        if all(choice.place is None for choice in choices):
            raise EvalError(
                f"{self.model}: none of its {len(choices):,} replies chose an option, so nothing was written. "
                f"They are in {log.path}. Try another model."
            )
        return choices


def prepared(
    things: Sequence[T], queries_of: Callable[[T], list[Query]], report: Report
) -> list[tuple[T, list[Query]]]:
    """A file that cannot be read is warned of, and left out."""
    found = []
    for thing, outcome in for_each(things, queries_of, "Reading"):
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


def _row(number: int, query: Query) -> Row:
    letters = LETTERS[: len(query.options)]
    text = "".join(IMAGE_TAG if isinstance(part, Path) else inert(part) for part in query.parts)
    options = (
        f"{letter}. {inert(' '.join(option.split()))}" for letter, option in zip(letters, query.options, strict=True)
    )
    name = f"{number} {query.name}".encode(errors="replace").decode()
    prompt = "\n".join([text, *options, SUFFIX]).encode(errors="replace").decode()
    return Row(
        # A row must have a right answer. These have none, and no score is shown for them.
        messages=[Message(role="user", content=prompt), Message(role="assistant", content="A")],
        images=[f"media/{part.name}" for part in query.parts if isinstance(part, Path)],
        meta=Meta(episode=name, criterion="0", category="", subcategory="", shots=[], choices=list(letters)),
    )


def _choice(query: Query, reply: Reply | None) -> Choice:
    letters = list(LETTERS[: len(query.options)])
    if reply is None:
        return Choice(None)
    if letter := reply.answer(letters):
        chances = [math.exp(reply.logprobs.get(one, -math.inf)) for one in letters] if reply.logprobs else None
        return Choice(letters.index(letter), chances and [one / sum(chances) for one in chances])
    said = "" if reply.refused else reply.text.strip(" \n.*\"'").casefold()  # Some give the option's words.
    return Choice(next((place for place, one in enumerate(query.options) if one.casefold() == said), None))
