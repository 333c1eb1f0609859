"""A backend's reply to one question."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from data_prep.specs.wording import Words
from eval_client.questions.parse import read_answer

_RELEASE = re.compile(r"(?:-(?:\d{4}-\d\d-\d\d|\d\d-\d\d|\d{3,8}|latest))?")


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    refused: bool = False
    cut_off: bool = False  # by the token cap
    model: str | None = None  # as the reply names it
    reasoning: str | None = None  # where the server gives it apart from the text
    logprobs: Mapping[str, float] | None = None  # of each possible answer, at the token that gave the answer
    input_tokens: int | None = None
    output_tokens: int | None = None  # with thinking
    cost: float | None = None  # in US dollars
    cache_write_tokens: int | None = None  # of the input
    doubt: str | None = None  # what a reader of its score should know, as a sentence about the model

    @classmethod
    def blocked(cls, error: Exception) -> Self:
        """By a provider's safety filter, before any model saw the prompt."""
        return cls(str(error), refused=True, cost=0)

    def answer(self, choices: Sequence[str] | None, words: Words | None = None) -> str | None:
        """A letter, or Yes or No whichever words stand for those."""
        return None if self.refused else read_answer(self.text, choices, words, cut_off=self.cut_off)


def names_the_same_model(asked: str, named: str) -> bool:
    """gpt-4o-2024-08-06 is gpt-4o, and gpt-4o-mini is not."""
    asked, named = (name.rstrip("/").rpartition("/")[2].lower() for name in (asked, named))
    stem = asked.removesuffix("-latest")
    return named.startswith(stem) and bool(_RELEASE.fullmatch(named.removeprefix(stem)))
