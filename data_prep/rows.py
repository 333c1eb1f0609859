"""The row format: what swift trains on and what eval_client sends."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self

from jsonlines import InvalidLineError
from pydantic import Field, model_validator

from ccicl_core.errors import DataError
from ccicl_core.files import read_jsonl
from ccicl_core.formats import Frozen, known_format, why_unreadable
from data_prep.specs.criteria import Label
from data_prep.specs.wording import Word, Words

ROW_FORMAT = 1
IMAGE_TAG = "<image>"
MAX_LINE_BYTES = 1_000_000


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
        return self.messages[0].content if len(self.messages) == 3 else None

    @property
    def prompt(self) -> str:
        return self.messages[-2].content

    @property
    def words(self) -> Words | None:
        return self.meta.wording.words if self.meta.wording else None

    @property
    def answer(self) -> str:
        """A letter, or Yes or No whichever words stand for those."""
        said = self.messages[-1].content
        return ("Yes", "No")[self.words.index(said)] if self.words else said

    @property
    def pictures_shots(self) -> bool:
        return bool(self.meta.shots) and len(self.images) > (self.meta.frames or 1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [message.role for message in self.messages] not in (["user", "assistant"], ["system", "user", "assistant"]):
            raise ValueError("messages must be one user turn and one assistant turn, after any system message")
        if self.messages[-1].content not in (allowed := self.words or self.meta.choices or ["Yes", "No"]):
            raise ValueError(f"the assistant's answer must be {' or '.join(allowed)}")
        if IMAGE_TAG in (self.system or ""):
            raise ValueError(f"a system message cannot hold {IMAGE_TAG}")
        if (tags := self.prompt.count(IMAGE_TAG)) != len(self.images):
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
