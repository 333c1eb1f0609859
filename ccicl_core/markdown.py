"""Keeps a user's or a model's text as text, in Markdown."""

import re

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$#!@]|:(?=//)|(?<=www)\.|\A[-+=](?!\d)|(?<=\A\d)[.)](?= )")


def without_controls(text: str) -> str:
    """Control characters, and those that turn the direction of the text around them, are shown as a placeholder."""
    return re.sub(
        r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", "\ufffd", text.replace("\r\n", "\n")
    )


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", without_controls(text)).replace("\n", "<br>")
