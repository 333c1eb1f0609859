"""The row format: what swift trains on and what eval_client sends."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self

from jsonlines import InvalidLineError
from pydantic import ConfigDict, Field, model_validator

from ccicl_core.errors import DataError
from ccicl_core.files import read_jsonl
from ccicl_core.formats import Frozen, known_format, why_unreadable
from data_prep.specs.criteria import Label
from data_prep.specs.wording import Word, Words

ROW_FORMAT = 1
IMAGE_TAG = "<image>"
MAX_LINE_BYTES = 1_000_000
REASONING_TOKENS = 1024
ROLES: tuple[Literal["user", "assistant"], ...] = ("user", "assistant")  # They take turns, after any system message.


class Message(Frozen):
    role: Literal["system", "user", "assistant"]
    content: str


class Shot(Frozen):
    subcategory: str
    label: Label


class RowWording(Frozen):
    """Only rows whose spec gives a wording of its own have this."""

    name: str
    words: tuple[Word, Word] | None = None  # for Yes and for No, if they are others


class Meta(Frozen):
    model_config = ConfigDict(extra="allow")  # Users' own keys are kept, and logged.

    format: Annotated[int, known_format(ROW_FORMAT)] = ROW_FORMAT
    episode: str
    criterion: str
    category: str
    subcategory: str
    tier: str | None = None
    shots: list[Shot]
    view: str | None = None
    frames: int | None = Field(default=None, ge=1)  # how many images show one clip
    reply_tokens: int | None = Field(default=None, ge=1, le=32_768)  # the room that the reply needs, if not a word
    control: str | None = None
    blanked_query: str | None = None  # the digest of the image that it had, by which the episode is paired
    zoomed_query: str | None = None  # the same, in rows from `ccicl zoom`
    # The letters of a multiple-choice question. It is then the episode, and each turn of its options is a criterion.
    choices: list[Annotated[str, Field(pattern="^[A-Z]$")]] | None = None
    wording: RowWording | None = None


class Row(Frozen):
    messages: list[Message]
    images: list[str]
    meta: Meta

    @property
    def system(self) -> str | None:
        return self.messages[0].content if self.messages[0].role == "system" else None

    @property
    def earlier_turns(self) -> tuple[str, ...]:
        """The user's and the assistant's, before the prompt."""
        return tuple(message.content for message in self.messages[:-2] if message.role != "system")

    @property
    def prompt(self) -> str:
        """The user's last turn."""
        return self.messages[-2].content

    @property
    def words(self) -> Words | None:
        return self.meta.wording.words if self.meta.wording else None

    @property
    def _allowed(self) -> Sequence[str]:
        return self.words or self.meta.choices or ("Yes", "No")

    @property
    def _last_word(self) -> str | None:
        """The allowed answer that the target ends in."""
        if (target := self.messages[-1].content) in self._allowed:
            return target
        found = re.search(rf"\b({'|'.join(map(re.escape, self._allowed))})\W*\Z", target)
        return found[1] if found else None

    @property
    def answer(self) -> str:
        """A letter, or Yes or No whichever words stand for those."""
        said = str(self._last_word)
        return ("Yes", "No")[self.words.index(said)] if self.words else said

    @property
    def reply_tokens(self) -> int | None:
        """The room that the reply needs, if it is more than a word."""
        return self.meta.reply_tokens or (None if self.messages[-1].content in self._allowed else REASONING_TOKENS)

    @property
    def pictures_shots(self) -> bool:
        return bool(self.meta.shots) and len(self.images) > (self.meta.frames or 1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        roles = tuple(message.role for message in self.messages)
        if not (turns := roles[roles[:1] == ("system",) :]) or turns != ROLES * (len(turns) // 2):
            raise ValueError("messages must be pairs of a user turn and an assistant turn, after any system message")
        if not self._last_word:
            raise ValueError(f"the assistant's last turn must end in {' or '.join(self._allowed)}")
        if any(IMAGE_TAG in message.content for message in self.messages if message.role != "user"):
            raise ValueError(f"only a user turn can hold {IMAGE_TAG}")
        if (tags := sum(message.content.count(IMAGE_TAG) for message in self.messages)) != len(self.images):
            raise ValueError(f"{tags} {IMAGE_TAG} tags, but {len(self.images)} images")
        return self


def read_rows(path: Path) -> Iterator[Row]:
    def lines() -> Iterator[bytes]:
        with path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
                if len(line) == MAX_LINE_BYTES:
                    raise DataError(f"{path}, line {number}: too long for a row ({MAX_LINE_BYTES:,} bytes or more)")
                yield line

    try:
        yield from read_jsonl(lines(), Row)
    except InvalidLineError as error:
        raise DataError(
            f"{path}, line {error.lineno}: {why_unreadable(error.__cause__ or error, 'not a row')}"
        ) from error
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error


def locate_image(image: str, rows_file: Path) -> Path:
    """Find a row's image as swift does, from the working directory, or else beside a file that was moved."""
    if (path := Path(image)).is_file():
        return path
    folder = rows_file.resolve().parent
    for path in (folder / image, folder.joinpath(*PurePosixPath(image).parts[-2:])):
        if path.is_file():
            return path
    raise DataError(f"{rows_file}: the image {image} is missing, both from here and beside that file")
