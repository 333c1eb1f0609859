"""A question is all that a backend is shown: a prompt, and the images of its shots and its query."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ccicl_core.errors import EvalError
from data_prep.specs.criteria import Label
from data_prep.specs.wording import Words
from eval_client.questions.images import read_image


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Question:
    prompt: str
    images: Sequence[str]  # the path of each <image> in the text
    digest: str  # of all messages and the images' bytes
    system: str | None = None
    earlier_turns: Sequence[str] = ()  # the user's and the assistant's, before the prompt
    words: Words | None = None  # that stand for Yes and No in the prompt and the reply
    shot_labels: tuple[Label, ...] = ()
    frames: int = 1  # how many images show one shot, or the query
    choices: Sequence[str] | None = None  # the letters to choose from, if the answer is not Yes or No
    reply_tokens: int | None = None  # the room that the reply needs, if it is more than a word
    # These are for the log and for messages. A backend must not answer by them.
    episode: str
    criterion: str = ""
    truth: str = ""  # the right answer, where one is known
    own_meta: Mapping[str, Any] | None = None  # the keys that a user has added to the row's meta

    @property
    def text(self) -> str:
        return "\n".join([*self.earlier_turns, self.prompt])

    @property
    def has_pictured_shots(self) -> bool:
        return bool(self.shot_labels) and len(self.images) == (len(self.shot_labels) + 1) * self.frames

    def read_images(self) -> list[bytes]:
        """A reply is logged under the digest from the start of the run, so the images must still be the same."""
        images = list(map(read_image, self.images))
        if digest_of(self.prompt, (digest for _, digest in images), self.system, self.earlier_turns) != self.digest:
            raise EvalError(f"an image of {self.episode} was changed during the run; run this again")
        return [content for content, _ in images]


@dataclass(frozen=True)
class QuestionSet:
    path: Path  # its name in the log
    episodes: tuple[tuple[Question, ...], ...]

    @property
    def questions(self) -> Sequence[Question]:
        """An episode's questions come together, so that the server's caches still hold their images."""
        return [question for episode in self.episodes for question in episode]


def digest_of(
    prompt: str, image_hashes: Iterable[str], system: str | None = None, earlier_turns: Sequence[str] = ()
) -> str:
    said = [system, *earlier_turns, prompt] if system or earlier_turns else prompt
    return hashlib.sha256(json.dumps([said, *image_hashes]).encode()).hexdigest()
