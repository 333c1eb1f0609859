"""Sends one request to one server, in the OpenAI protocol."""

import io
import ipaddress
import json
import random
import urllib.request
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, Any
from urllib.parse import urlsplit

import aiohttp
import tenacity

from eval_client.body import Body
from eval_client.endpoints import Endpoint
from eval_client.errors import Blocked, FieldRefused, RequestError, TimedOut, TransientError, Unreachable
from eval_client.faults import fault
from eval_client.messages import Messages
from eval_client.replies import Reply, read_completion
from eval_client.terminal import say

BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 30
CONNECT_SECONDS = 5
TIMEOUT_SECONDS = 900  # On a CPU, a request may queue for minutes.
MAX_REPLY_BYTES = 50_000_000
TOP_LOGPROBS = 10


@dataclass(frozen=True)
class Client:
    endpoint: Endpoint
    session: aiohttp.ClientSession
    proxy: str | None
    refused: set[tuple[str, str]] = field(default_factory=set)  # a model, and a field that it does not take

    async def ask(
        self,
        model: str,
        messages: Messages,
        reply_tokens: int | None = None,
        choices: Sequence[str] | None = None,
        seconds: float = TIMEOUT_SECONDS,
    ) -> Reply:
        body = self.body(model, messages, reply_tokens)
        try:
            return read_completion(self.endpoint, await self.request("chat/completions", body, seconds), choices)
        except Blocked as error:
            return Reply.blocked(error)
        except FieldRefused as error:
            if error.field not in body:
                raise
            self.do_without(model, error.field)
            return await self.ask(model, messages, reply_tokens, choices, seconds)

    def body(self, model: str, messages: Messages, reply_tokens: int | None) -> dict[str, Any]:
        body = {"model": model, "messages": messages, **self.endpoint.for_reply_of(reply_tokens).settings}
        if self.endpoint.has_logprobs and (model, "logprobs") not in self.refused:
            body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        return body

    def do_without(self, model: str, name: str) -> None:
        if (model, name) not in self.refused:
            self.refused.add((model, name))
            say(f"{model} refuses the field {name}, so it is asked without.")

    async def request(
        self,
        route: str,
        body: Mapping[str, Any] | aiohttp.FormData | None = None,
        seconds: float = TIMEOUT_SECONDS,
        method: str | None = None,
    ) -> Any:
        content = io.BytesIO()
        await self.fetch(route, content, body, seconds, method)
        try:
            return json.loads(content.getvalue())
        except (ValueError, RecursionError) as error:
            raise TransientError("the reply is not JSON") from error

    async def fetch(
        self,
        route: str,
        into: IO[bytes],
        body: Mapping[str, Any] | aiohttp.FormData | None = None,
        seconds: float = TIMEOUT_SECONDS,
        method: str | None = None,
        max_bytes: int = MAX_REPLY_BYTES,
    ) -> None:
        error_text, headers = io.BytesIO(), {}
        data: object = body
        if isinstance(body, Mapping):
            content = Body(body)
            data, headers = content.chunks(), {"Content-Type": "application/json", "Content-Length": str(content.size)}
        try:
            async with self.session.request(
                method or ("POST" if body else "GET"),
                f"{self.endpoint.url}/{route}",
                data=data,
                headers=headers,
                proxy=self.proxy,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=seconds, sock_connect=CONNECT_SECONDS),
            ) as response:
                sink, room = (into, max_bytes) if response.status == 200 else (error_text, MAX_REPLY_BYTES)
                async for chunk in response.content.iter_any():
                    sink.write(chunk)
                    if sink.tell() > room:
                        raise RequestError(f"the reply is over the limit of {room:,} bytes")
        except aiohttp.ConnectionTimeoutError as error:
            raise Unreachable(f"no connection within {CONNECT_SECONDS} s") from error
        except aiohttp.ClientConnectorError as error:
            raise Unreachable(self.endpoint.quote(str(error))) from error
        except TimeoutError as error:
            raise TimedOut(f"no reply within {seconds:,.3g} s (--timeout)") from error
        except aiohttp.ClientResponseError as error:  # Its own text would show a proxy's password.
            raise TransientError(self.endpoint.quote(f"{error.status}: {error.message}")) from error
        except aiohttp.ClientError as error:
            raise TransientError(self.endpoint.quote(str(error))) from error
        if response.status != 200:
            text = error_text.getvalue().decode(errors="replace")
            raise fault(self.endpoint, response.status, text, response.headers)


def retrying(stop: tenacity.stop.StopBaseT, longest: float = MAX_BACKOFF_SECONDS) -> tenacity.AsyncRetrying:
    """Waits what the server asks for, plus a random time whose range doubles, up to `longest` seconds."""

    def wait(state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = error.retry_after if isinstance(error, TransientError) else 0
        return asked + random.uniform(0, min(longest, BACKOFF_SECONDS * 2 ** min(state.attempt_number - 1, 20)))

    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(TransientError), stop=stop, wait=wait, reraise=True
    )


def briefly() -> tenacity.AsyncRetrying:
    """Enough attempts to tell a flaky server from a dead one, in a few seconds."""
    time_outs = 0

    def stop(state: tenacity.RetryCallState) -> bool:
        nonlocal time_outs
        error = state.outcome.exception() if state.outcome else None
        time_outs += isinstance(error, TimedOut)
        is_gone = isinstance(error, Unreachable) and (state.seconds_since_start or 0) >= CONNECT_SECONDS
        return state.attempt_number >= 10 or time_outs >= 4 or is_gone

    return retrying(stop, longest=2 * BACKOFF_SECONDS)


@asynccontextmanager
async def connect(endpoint: Endpoint) -> AsyncIterator[list[Client]]:
    """A client for each replica."""
    headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    async with aiohttp.ClientSession(headers=headers, connector=aiohttp.TCPConnector(limit=0)) as session:
        yield [Client(replica, session, _proxy(replica.url)) for replica in endpoint.replicas]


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
