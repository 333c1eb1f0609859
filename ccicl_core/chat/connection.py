"""The `openai` SDK's client, set up so that it sends nothing but what we give it, and to one server only."""

import functools
import json
import ssl
import urllib.request
from collections.abc import AsyncIterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx2
from openai import AsyncOpenAI, OpenAIError

from ccicl_core.chat.addresses import is_loopback
from ccicl_core.errors import EvalError

CONNECT_SECONDS = 5
MAX_REPLY_BYTES, MAX_DOWNLOAD_BYTES = 50_000_000, 20_000_000_000
# The SDK makes headers of OPENAI_ORG_ID, OPENAI_CUSTOM_HEADERS and more, which must not reach another provider.
_HEADERS = {"host", "accept", "content-type", "content-length", "user-agent", "x-stainless-raw-response"}
_tls = functools.cache(ssl.create_default_context)


class ReplyTooLarge(OpenAIError):
    pass


def open_sdk(url: str, key: str | None, *, use_proxy: bool = True) -> AsyncOpenAI:
    """It makes one attempt at each request, follows no redirect, and leaves the time limit to the caller."""

    async def set_headers(request: httpx2.Request) -> None:
        for name in request.headers.keys() - _HEADERS:
            del request.headers[name]
        if key:
            request.headers["Authorization"] = f"Bearer {key}"

    async def limit_size(response: httpx2.Response) -> None:
        is_download = response.is_success and response.url.path.endswith("/content")
        response.stream = _LimitedStream(response.stream, MAX_DOWNLOAD_BYTES if is_download else MAX_REPLY_BYTES)

    http = httpx2.AsyncClient(
        proxy=_proxy(url) if use_proxy else None,
        trust_env=False,
        verify=_tls(),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        event_hooks={"request": [set_headers], "response": [limit_size]},
    )
    timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
    return AsyncOpenAI(api_key="set by the hook", base_url=url, max_retries=0, timeout=timeout, http_client=http)


async def complete(sdk: AsyncOpenAI, body: Mapping[str, Any]) -> Any:
    """The reply as plain JSON, since servers depart from the SDK's types in many ways."""
    settings = {name: value for name, value in body.items() if name not in ("model", "messages")}
    create = sdk.chat.completions.with_raw_response.create
    return json.loads((await create(model=body["model"], messages=body["messages"], extra_body=settings)).content)


async def list_models(sdk: AsyncOpenAI) -> Any:
    return json.loads((await sdk.models.with_raw_response.list()).content)


def _proxy(url: str) -> str | None:
    """The environment's proxy, except for this machine."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    proxy = urllib.request.getproxies().get(parts.scheme)
    if not proxy or is_loopback(host) or host in ("0.0.0.0", "::") or urllib.request.proxy_bypass(host):
        return None
    if "://" in proxy and not proxy.startswith(("http://", "https://")):  # The rest of it may hold a password.
        raise EvalError(f"{parts.scheme}_proxy: only an http:// or https:// proxy can be used")
    return proxy if "://" in proxy else f"http://{proxy}"


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, limit: int) -> None:
        self._stream, self._limit = stream, limit

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > self._limit:
                raise ReplyTooLarge(f"the reply is over the limit of {self._limit:,} bytes")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
