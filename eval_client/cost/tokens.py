"""Estimates a row's tokens before it is sent."""

import functools
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import yaml
from PIL import Image

from ccicl_core.errors import DataError
from data_prep.rows import IMAGE_TAG
from eval_client.questions.question import Question

CHARACTERS_PER_TOKEN = 4
CHAT_TOKENS = 8  # for the roles around the prompt
ANSWER_TOKENS, REASONING_TOKENS = 2, 400


@dataclass(frozen=True)
class _Rule:
    pattern: str
    base: int = 0
    each: float = 0
    side: int = 1
    shortest_side: float = math.inf  # Larger images are scaled down to this,
    squares: float = math.inf  # or to this many squares.
    thinking: int = 0

    def image_tokens(self, width: int, height: int) -> int:
        scale = min(1, self.shortest_side / min(width, height))
        squares = math.ceil(round(width * scale) / self.side) * math.ceil(round(height * scale) / self.side)
        return self.base + math.ceil(self.each * min(squares, self.squares))


def prompt_tokens(model: str, question: Question) -> int:
    sizes = (_size(image, image.stat().st_mtime_ns) for image in map(Path, question.images))
    return estimate(model, (question.system or "") + question.text, sizes)[0]


def reply_tokens(model: str, question: Question) -> int:
    return estimate(model, "", [], reasons=bool(question.reply_tokens))[1]


def estimate(model: str, prompt: str, sizes: Iterable[tuple[int, int]], *, reasons: bool = False) -> tuple[int, int]:
    """For a prompt with images of these sizes, and for its reply."""
    rule, text = _rule(model), math.ceil(len(prompt.replace(IMAGE_TAG, "")) / CHARACTERS_PER_TOKEN)
    return (
        CHAT_TOKENS + text + sum(rule.image_tokens(*size) for size in sizes),
        rule.thinking + (REASONING_TOKENS if reasons else ANSWER_TOKENS),
    )


@functools.cache
def _rule(model: str) -> _Rule:
    rules = (_Rule(**rule) for rule in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text()))
    return next(rule for rule in rules if re.search(rule.pattern, model.lower()))


@functools.lru_cache(maxsize=50_000)
def _size(path: Path, modified: int) -> tuple[int, int]:
    try:
        with Image.open(path) as image:
            return image.size
    except (OSError, Image.DecompressionBombError) as error:
        raise DataError(f"{path}: not a readable image") from error
