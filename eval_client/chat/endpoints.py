"""Where requests go. Providers differ in address, key and settings, and never in the messages."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ccicl_core.chat.addresses import read_key
from ccicl_core.errors import EvalError
from ccicl_core.vision.methods import METHODS

if TYPE_CHECKING:  # --help loads this module, and is quicker without pydantic.
    from eval_client.chat.request_settings import RequestSettings

OWN_KEY = "CCICL_API_KEY"
SELF_HOSTED_SETTINGS = {"temperature": 0, "max_tokens": 32}


@dataclass(frozen=True)
class Endpoint:
    url: str
    key_variable: str
    settings: Mapping[str, Any]  # sent with every request
    default_model: str | None = None  # Only hosted APIs have one; a server of one's own is asked what it has.
    key: str | None = field(default=None, repr=False)
    provider: str | None = None  # as the price list names it
    has_logprobs: bool = True
    has_batches: bool = True
    other_urls: tuple[str, ...] = ()  # of servers with the same models

    @property
    def is_hosted(self) -> bool:
        return self.default_model is not None

    @property
    def replicas(self) -> list["Endpoint"]:
        return [replace(self, url=url, other_urls=()) for url in (self.url, *self.other_urls)]

    @property
    def token_cap(self) -> int:
        return int(self.settings[self._cap_field])

    @property
    def _cap_field(self) -> str:
        return "max_tokens" if "max_tokens" in self.settings else "max_completion_tokens"

    def for_reply_of(self, reply_tokens: int | None) -> "Endpoint":
        """A row that asks for reasoning says how much room it needs. Only the default cap for one word gives way."""
        is_default = not self.is_hosted and self.token_cap == SELF_HOSTED_SETTINGS["max_tokens"]
        return self.with_token_cap(reply_tokens) if reply_tokens and is_default else self

    def with_token_cap(self, tokens: int) -> "Endpoint":
        return replace(self, settings={**self.settings, self._cap_field: tokens})

    def with_request(self, request: "RequestSettings") -> "Endpoint":
        temperature = request.temperature
        chosen = {
            # Settings are compared as text, where 0 and 0.0 differ.
            "temperature": int(temperature) if temperature is not None and temperature % 1 == 0 else temperature,
            "reasoning_effort": request.reasoning_effort,
            self._cap_field: request.max_tokens or self.token_cap,
        }
        settings = {name: value for name, value in {**self.settings, **chosen}.items() if value is not None}
        return replace(self, settings=settings | (request.extra_body or {}))

    def without_key(self, text: str) -> str:
        key = self.key or ""
        # A placeholder such as "No" or "EMPTY" is no secret, and hiding it would change replies.
        return text.replace(key, "[key]") if len(key) > len("EMPTY") else text

    def quote(self, text: str) -> str:
        """A server's words, fit for one line of a terminal. OpenAI echoes a wrong key with its middle starred out."""
        words = self.without_key(text).split(maxsplit=200)
        return " ".join("[key]" if "****" in word else word for word in words[:200])[:400]


# The paper's gpt-4o and gemini-2.5-pro are being retired, so the default models are current ones.
# The hosted caps are large because thinking counts against them, and a model that reaches one returns nothing.
HOSTED = {
    "openai": Endpoint(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        {"temperature": 0, "max_completion_tokens": 4096},
        "gpt-6.1-terra",
        provider="openai",
    ),
    "gemini": Endpoint(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        {"temperature": 0, "max_tokens": 8192},
        "gemini-3.8-flash",
        provider="google",
        has_logprobs=False,
        has_batches=False,
    ),
}


def resolve_endpoint(where: str | Sequence[str], provider: str | None = None) -> Endpoint:
    """Each endpoint reads one variable of its own, so that no key can reach another provider."""
    texts = [part for text in ([where] if isinstance(where, str) else where) for part in re.split(",(?=http)", text)]
    found = [HOSTED.get(text.lower()) or _from_url(text, provider) for text in texts]
    if not found:
        raise EvalError("--endpoint is needed: openai, gemini or a URL")
    endpoint, *others = {endpoint.url: endpoint for endpoint in found}.values()
    if others and any(endpoint.is_hosted for endpoint in found):
        raise EvalError("several endpoints are replicas of one server of your own; give a hosted API its own command")
    return replace(
        endpoint, key=read_key(endpoint.key_variable, EvalError), other_urls=tuple(endpoint.url for endpoint in others)
    )


def _from_url(text: str, provider: str | None) -> Endpoint:
    if "@" in text or "?" in text:
        raise EvalError(f"--endpoint takes no password or query, since it is logged; put a key in {OWN_KEY}")
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise EvalError(
            f"--endpoint {text}: expected {', '.join([*HOSTED, *METHODS])} or a URL such as http://127.0.0.1:8000/v1"
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    url = f"{parts.scheme}://{parts.netloc}{path}"
    for endpoint in HOSTED.values():
        if endpoint.url == url:
            return endpoint
    if provider is None:
        return Endpoint(url, OWN_KEY, SELF_HOSTED_SETTINGS)
    if provider not in HOSTED:
        raise EvalError(f"--provider {provider}: expected {' or '.join(HOSTED)}")
    return replace(HOSTED[provider], url=url, key_variable=OWN_KEY)
