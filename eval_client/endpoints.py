"""Where requests go. Providers differ in address, key and token cap, and never in the messages."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from eval_client.errors import EvalError


@dataclass(frozen=True)
class Endpoint:
    url: str
    key_variable: str
    settings: Mapping[str, int]  # sent with every request
    default_model: str | None = None  # Only hosted APIs have one; a server of one's own is asked what it has.
    key: str | None = field(default=None, repr=False)

    @property
    def is_hosted(self) -> bool:
        return self.default_model is not None

    def settings_for(self, reply_tokens: int | None) -> Mapping[str, int]:
        """A row that asks for reasoning says how much room it needs. Only the default cap for one word gives way."""
        return (
            self.with_token_cap(reply_tokens).settings
            if reply_tokens and self.settings == SELF_HOSTED_SETTINGS
            else self.settings
        )

    def with_token_cap(self, tokens: int) -> "Endpoint":
        cap = {name: tokens for name in self.settings if name.endswith("_tokens")}
        return replace(self, settings={**self.settings, **cap})


# The hosted caps are large because thinking counts against them, and a model that reaches one returns nothing.
HOSTED = {
    "openai": Endpoint(
        "https://api.openai.com/v1", "OPENAI_API_KEY", {"temperature": 0, "max_completion_tokens": 4096}, "gpt-4o"
    ),
    "gemini": Endpoint(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        {"temperature": 0, "max_tokens": 8192},
        "gemini-2.5-pro",
    ),
}
SELF_HOSTED_SETTINGS = {"temperature": 0, "max_tokens": 32}


def resolve_endpoint(text: str) -> Endpoint:
    """Each endpoint reads one variable of its own, so that no key can reach another provider."""
    endpoint = HOSTED.get(text.lower()) or _from_url(text)
    key = os.environ.get(endpoint.key_variable, "").strip()
    if endpoint.is_hosted and not key:
        raise EvalError(f"{endpoint.url} needs a key; set {endpoint.key_variable}")
    if not (key.isascii() and key.isprintable()):
        raise EvalError(f"{endpoint.key_variable} holds a line break or another character that no key has")
    return replace(endpoint, key=key or None)


def _from_url(text: str) -> Endpoint:
    if "@" in text or "?" in text:
        raise EvalError("--endpoint takes no password or query, since it is logged; put a key in CCICL_API_KEY")
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise EvalError(f"--endpoint {text}: expected openai, gemini or a URL such as http://127.0.0.1:8000/v1")
    path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    url = f"{parts.scheme}://{parts.netloc}{path}"
    hosted = (endpoint for endpoint in HOSTED.values() if endpoint.url == url)
    return next(hosted, Endpoint(url, "CCICL_API_KEY", SELF_HOSTED_SETTINGS))
