"""Tells the user which rows got no reply, and why, without a line for each of thousands."""

import re
from collections import Counter
from dataclasses import dataclass, field

from ccicl_core.terminal import say
from eval_client.chat.request_errors import RequestError, TooLong, TooManyImages
from eval_client.cost.tokens import prompt_tokens
from eval_client.questions.question import Question

CAUSES_SHOWN, LONG_ROWS_SHOWN = 5, 10


@dataclass
class FailureSummary:
    model: str
    _causes: Counter[str] = field(default_factory=Counter)
    _lengths: list[int] = field(default_factory=list)

    def add(self, question: Question, error: RequestError) -> None:
        row = " under ".join(filter(None, (question.episode, question.criterion)))
        if isinstance(error, TooLong):
            is_exact = error.tokens and not error.at_least
            self._lengths.append(max(error.tokens or 0, 0 if is_exact else prompt_tokens(self.model, question)))
            if len(self._lengths) <= LONG_ROWS_SHOWN:
                how = "" if is_exact else "at least " if self._lengths[-1] == error.tokens else "about "
                size = f"{how}{self._lengths[-1]:,} tokens"
                limit = f"; prompt and reply must fit in {error.limit:,}" if error.limit else f". {error}"
                say(f"{row} is too long for {self.model}: {size}{limit}")
            return
        cause = re.sub(r"\w*\d\w*", "", str(error))
        self._causes[cause] += 1
        if self._causes[cause] == 1 and len(self._causes) <= CAUSES_SHOWN:
            say(f"No answer to {row}: {error}")
            if isinstance(error, TooManyImages):
                say(_fewer_images(question, error.most))

    def sum_up(self) -> None:
        if self._lengths:
            say(
                f"Too long: {len(self._lengths):,} row(s), of up to {max(self._lengths):,} tokens. Raise the server's "
                "limit (python -m serve --data sets it), or build with a smaller --image-size or fewer shots."
            )


def _fewer_images(question: Question, most: int) -> str:
    frames = most // (len(question.images) // question.frames)
    cure = f"--frames {frames}" if frames >= 2 else "fewer --shots"
    return f"This server takes {most} images a request, so rows with more are not sent. Build the data with {cure}."
