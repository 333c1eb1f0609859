"""Turns a row into chat messages: the same text and the same image bytes, in the same order, for every provider."""

import base64
import mimetypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from data_prep.rows import IMAGE_TAG


def chat_messages(prompt: str, images: Sequence[Path]) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = []
    for text, image in zip(prompt.split(IMAGE_TAG), [*images, None], strict=True):
        if text:
            parts.append({"type": "text", "text": text})
        if image:
            url = f"data:{mimetypes.guess_type(image)[0]};base64,{base64.b64encode(image.read_bytes()).decode()}"
            parts.append({"type": "image_url", "image_url": {"url": url}})
    return [{"role": "user", "content": parts}]
