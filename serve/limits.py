"""How many images and tokens a server must allow in one request, from the rows that it will get."""

import json
import math
from collections.abc import Iterable
from pathlib import Path

from engines.errors import EngineError
from engines.models import Model
from engines.record import Limits

AROUND_IMAGE, AROUND_PROMPT = 8, 64  # more tokens than any of the templates puts there
WORD_REPLY = 32  # eval_client's cap, unless a row asks for more


def widest(limits: Iterable[Limits]) -> Limits:
    each = [Limits(images=0, tokens=0), *limits]
    return Limits(images=max(one.images for one in each), tokens=max(one.tokens for one in each))


def limits_of_data(model: Model, data: Path) -> Limits:
    """For a built folder, or one file of rows in it. The tokens are an upper bound, so this needs no tokenizer."""
    files = (
        [data] if data.is_file() else [path for name in ("train", "test") if (path := data / f"{name}.jsonl").exists()]
    )
    if not files:
        raise EngineError(f"{data}: not built data, as it has no train.jsonl or test.jsonl")
    size = built_image_size(files[0].parent)
    if key := model.card.size_setting:
        size = model.swift["model_kwargs"][key]
    cells = math.ceil(size / model.card.cell_pixels) ** 2
    per_image = model.card.cell_tokens * (cells + (cells > 1)) + AROUND_IMAGE  # InternVL adds a thumbnail to its tiles.
    return widest(_of_file(file, per_image) for file in files)


def built_image_size(folder: Path) -> int:
    manifest = folder / "manifest.json"
    try:
        return int(json.loads(manifest.read_bytes())["options"]["image_size"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise EngineError(f"{manifest}: is missing, or gives no image size; build the data again") from error


def _of_file(file: Path, per_image: int) -> Limits:
    images = tokens = 0
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
                text = row["messages"][0]["content"].replace("<image>", "").encode()  # A token is at least a byte.
                reply = row["meta"].get("reply_tokens") or WORD_REPLY
                images = max(images, len(row["images"]))
                tokens = max(tokens, len(row["images"]) * per_image + len(text) + AROUND_PROMPT + reply)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise EngineError(f"{file}, line {number}: not a row") from error
    return Limits(images=images, tokens=tokens)
