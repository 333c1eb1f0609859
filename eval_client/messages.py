"""Turns a row into chat messages: the same text and the same image bytes, in the same order, for every provider."""

from typing import Any

from data_prep.rows import IMAGE_TAG
from eval_client.body import DataUrl
from eval_client.errors import EvalError
from eval_client.images import media_type, read_image
from eval_client.questions import Question, digest_of

Messages = list[dict[str, Any]]


def messages_of(question: Question) -> Messages:
    urls = map(DataUrl, map(media_type, question.paths), image_contents(question))
    parts: list[dict[str, Any]] = []
    for text, url in zip(question.row.prompt.split(IMAGE_TAG), [*urls, None], strict=True):
        if text:
            parts.append({"type": "text", "text": text})
        if url:
            parts.append({"type": "image_url", "image_url": {"url": url}})
    return [{"role": "user", "content": parts}]


def image_contents(question: Question) -> list[bytes]:
    """A reply is logged under the digest from the start of the run, so the images must still be those."""
    images = list(map(read_image, question.paths))
    if digest_of(question.row.prompt, (digest for _, digest in images)) != question.digest:
        raise EvalError(f"an image of {question.row.meta.episode} was changed during the run; run this again")
    return [content for content, _ in images]
