"""How many images and tokens a server must allow in one request, from the rows that it will get."""

import math
from collections.abc import Iterable
from pathlib import Path

from ccicl_core.engines.adapter_record import Limits
from ccicl_core.engines.models import Model
from ccicl_core.errors import EngineError
from data_prep.manifest import read_manifest
from data_prep.rows import IMAGE_TAG, Row, read_rows

AROUND_IMAGE, AROUND_PROMPT = 8, 64  # more tokens than any of the templates puts there
WORD_REPLY = 32  # eval_client's cap, unless a row asks for more


def widest(limits: Iterable[Limits]) -> Limits:
    each = [Limits(images=0, tokens=0), *limits]
    return Limits(images=max(limits.images for limits in each), tokens=max(limits.tokens for limits in each))


def limits_of_data(model: Model, data: Path) -> Limits:
    """For a built folder, or one file of rows in it. The tokens are an upper bound, so this needs no tokenizer."""
    files = (
        [data] if data.is_file() else [path for name in ("train", "test") if (path := data / f"{name}.jsonl").exists()]
    )
    if not files:
        raise EngineError(f"{data}: not built data, as it has no train.jsonl or test.jsonl")
    size = model.image_size or read_manifest(files[0].parent).image_size
    cells = math.ceil(size / model.card.cell_pixels) ** 2
    per_image = model.card.cell_tokens * (cells + (cells > 1)) + AROUND_IMAGE  # InternVL adds a thumbnail to its tiles.
    return widest(_of_row(row, per_image) for file in files for row in read_rows(file))


def _of_row(row: Row, per_image: int) -> Limits:
    text = "".join(message.content for message in row.messages[:-1]).replace(IMAGE_TAG, "")
    words = len(text.encode()) + AROUND_PROMPT * (len(row.messages) // 2)  # A token is at least a byte.
    tokens = len(row.images) * per_image + words + (row.reply_tokens or WORD_REPLY)
    return Limits(images=len(row.images), tokens=tokens)
