"""Tells a frozen server from a slow one. Neither closes its connections, but a slow one still lists its models."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

from ccicl_core.errors import EvalError
from ccicl_core.terminal import say
from eval_client.chat.client import Client, retry_briefly
from eval_client.chat.request_errors import RequestError, ServerDown, TimedOut, Unreachable

T = TypeVar("T")
SILENT_SECONDS, NOTE_SECONDS = 5.0, 120


async def watch(client: Client, last_answer: Callable[[], float] = lambda: -math.inf) -> NoReturn:
    """Runs until it is cancelled, or raises ServerDown."""
    noted = time.monotonic()
    while True:
        await asyncio.sleep(SILENT_SECONDS)
        if time.monotonic() - max(noted, last_answer()) >= NOTE_SECONDS:
            noted = time.monotonic()
            say(f"{client.endpoint.url} is up, but has given no answer for {NOTE_SECONDS} s. Still waiting.")
        if (asked := time.monotonic()) - last_answer() >= SILENT_SECONDS:
            try:
                await retry_briefly()(client.models, SILENT_SECONDS)
            except (TimedOut, Unreachable) as error:
                if last_answer() < asked:
                    url = client.endpoint.url
                    raise ServerDown(f"{url} has stopped answering, even for its list of models") from error
            except (RequestError, EvalError):
                pass  # Any reply is a sign of life.


async def watched(client: Client, work: Awaitable[T]) -> T:
    task, watchdog = asyncio.ensure_future(work), asyncio.create_task(watch(client))
    try:
        await asyncio.wait([task, watchdog], return_when=asyncio.FIRST_COMPLETED)
        return task.result() if task.done() else watchdog.result()
    finally:
        task.cancel()
        watchdog.cancel()
