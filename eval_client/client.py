"""Speaks the OpenAI chat protocol, and sorts failures into those to retry, to pass over, and to stop at."""

import ipaddress
import json
import urllib.request
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import tenacity

from eval_client.endpoints import Endpoint
from eval_client.errors import EvalError, RequestError, TransientError

ATTEMPTS = 5
BACKOFF_SECONDS = 1.0
MAX_WAIT_SECONDS = 120
TIMEOUT = aiohttp.ClientTimeout(total=900, sock_connect=15)  # On a CPU, a request may queue for minutes.
MAX_REPLY_BYTES = 10_000_000


@dataclass(frozen=True)
class Reply:
    text: str
    refused: bool = False
    cut_off: bool = False  # by the token cap
    model: str | None = None  # as the reply names it


@dataclass(frozen=True)
class Client:
    endpoint: Endpoint
    session: aiohttp.ClientSession
    proxy: str | None

    async def list_models(self) -> dict[str, str]:
        """Each model's name, with what the server says of the weights behind it."""
        try:
            cards = (await self._request("models"))["data"]
            # Its adapters count too, since their image size is the size at which a base model is served.
            return {
                card["id"]: " ".join(
                    f"{other.get('owned_by')} {other.get('root')}"
                    for other in cards
                    if card["id"] in (other["id"], other.get("parent"))
                )
                for card in cards
            }
        except RequestError as error:
            raise EvalError(f"{self.endpoint.url} does not answer: {error}. Is the server running?") from error
        except (LookupError, TypeError, AttributeError) as error:
            raise EvalError(f"{self.endpoint.url}/models is not a list of models; is that the right URL?") from error

    async def ask(self, model: str, messages: list[dict[str, Any]], reply_tokens: int | None = None) -> Reply:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=_seconds_to_wait,
            reraise=True,
        )
        body = {"model": model, "messages": messages, **self.endpoint.settings_for(reply_tokens)}
        response: Any = await retrying(self._request, "chat/completions", body)
        try:
            choice = response["choices"][0]
            # A safety block may come with no message at all.
            filtered = str(choice.get("finish_reason")).startswith("content_filter")
            message = (choice.get("message") or {}) if filtered else choice["message"]
            text = (message.get("content") or message.get("refusal") or "").strip()
            return Reply(
                self._without_key(text),
                refused=filtered or bool(message.get("refusal")),
                cut_off=choice.get("finish_reason") == "length",
                model=str(response["model"]) if "model" in response else None,
            )
        except (LookupError, TypeError, AttributeError) as error:
            raise RequestError(f"not a chat completion: {self._quote(json.dumps(response))}") from error

    async def _request(self, route: str, body: Mapping[str, Any] | None = None) -> Any:
        url = f"{self.endpoint.url}/{route}"
        content = bytearray()
        try:
            async with self.session.request(
                "POST" if body else "GET", url, json=body, proxy=self.proxy, allow_redirects=False
            ) as response:
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > MAX_REPLY_BYTES:
                        raise RequestError(f"the reply is over the limit of {MAX_REPLY_BYTES:,} bytes")
        except TimeoutError as error:
            raise TransientError("timed out") from error
        except aiohttp.ClientError as error:
            raise TransientError(self._quote(str(error))) from error
        if response.status != 200:
            raise self._error(url, response, content.decode(errors="replace"))
        try:
            return json.loads(content)
        except ValueError as error:
            raise TransientError("the reply is not JSON") from error

    def _error(self, url: str, response: aiohttp.ClientResponse, text: str) -> Exception:
        status = response.status
        message = f"HTTP {status}: {self._quote(text)}"
        # swift and Gemini both answer a bad key with 400.
        if status in (401, 403) or (status == 400 and "API key" in text):
            return EvalError(f"{url} did not accept the key; check {self.endpoint.key_variable}. {message}")
        if status < 400 or status in (404, 405) or "insufficient_quota" in text:
            return EvalError(f"{url}: {message}")
        if status in (408, 429) or status >= 500:
            with suppress(ValueError):
                return TransientError(message, float(response.headers.get("retry-after", "0")))
            return TransientError(message)
        return RequestError(message)

    def _without_key(self, text: str) -> str:
        key = self.endpoint.key or ""
        # A placeholder such as "No" or "EMPTY" is no secret, and hiding it would change replies.
        return text.replace(key, "[key]") if len(key) > len("EMPTY") else text

    def _quote(self, text: str) -> str:
        """A server's words, fit for one line of a terminal."""
        return " ".join(self._without_key(text).split())[:400]


@asynccontextmanager
async def connect(endpoint: Endpoint) -> AsyncIterator[Client]:
    headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    async with aiohttp.ClientSession(
        headers=headers, timeout=TIMEOUT, connector=aiohttp.TCPConnector(limit=0)
    ) as session:
        yield Client(endpoint, session, _proxy(endpoint.url))


def _proxy(url: str) -> str | None:
    """The environment's proxy, except for loopback. aiohttp's `trust_env` would also send passwords from .netrc."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    with suppress(ValueError):
        if ipaddress.ip_address(host).is_loopback:
            return None
    if host == "localhost" or urllib.request.proxy_bypass(host):
        return None
    return urllib.request.getproxies().get(parts.scheme)


def _seconds_to_wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.retry_after if isinstance(error, TransientError) else 0
    return min(MAX_WAIT_SECONDS, max(tenacity.wait_random_exponential(BACKOFF_SECONDS)(state), asked))
