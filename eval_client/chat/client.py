"""Sends one request to one server, in the OpenAI protocol."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx2
import openai
import tenacity

from ccicl_core.chat.connection import CONNECT_SECONDS, complete, list_models, open_sdk
from ccicl_core.chat.probe import Messages
from ccicl_core.terminal import say
from eval_client.chat.completion import read_completion
from eval_client.chat.endpoints import Endpoint
from eval_client.chat.request_errors import Blocked, FieldRefused, RequestError, TimedOut, TransientError, Unreachable
from eval_client.chat.retry_policy import error_for
from eval_client.questions.reply import Reply

BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 30
TIMEOUT_SECONDS = 900  # On a CPU, a request may queue for minutes.
TOP_LOGPROBS = 10
T = TypeVar("T")


@dataclass(frozen=True)
class Client:
    endpoint: Endpoint
    sdk: openai.AsyncOpenAI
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
            return read_completion(self.endpoint, await self.call(lambda: complete(self.sdk, body), seconds), choices)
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

    async def models(self, seconds: float) -> Any:
        return await self.call(lambda: list_models(self.sdk), seconds)

    async def call(self, request: Callable[[], Awaitable[T]], seconds: float) -> T:
        """Makes one call of the SDK, and turns what goes wrong into an error that says what to do next."""
        try:
            async with asyncio.timeout(seconds):
                return await request()
        except TimeoutError as error:
            raise TimedOut(f"no reply within {seconds:,.3g} s (--timeout)") from error
        except openai.APIStatusError as error:
            raise error_for(self.endpoint, error.status_code, error.response.text, error.response.headers) from error
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
            if isinstance(cause, httpx2.ConnectTimeout):
                raise Unreachable(f"no connection within {CONNECT_SECONDS} s") from error
            kind = Unreachable if isinstance(cause, httpx2.ConnectError) else TransientError
            raise kind(self.endpoint.quote(str(cause)) or "the connection was broken") from error
        except openai.OpenAIError as error:
            raise RequestError(self.endpoint.quote(str(error))) from error
        except (ValueError, RecursionError) as error:
            raise TransientError("the reply is not the JSON that was expected") from error


def retrying(stop: tenacity.stop.StopBaseT, longest: float = MAX_BACKOFF_SECONDS) -> tenacity.AsyncRetrying:
    """Waits what the server asks for, plus a random time whose range doubles, up to `longest` seconds."""

    def wait(state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = error.retry_after if isinstance(error, TransientError) else 0
        return asked + random.uniform(0, min(longest, BACKOFF_SECONDS * 2 ** min(state.attempt_number - 1, 20)))

    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(TransientError), stop=stop, wait=wait, reraise=True
    )


def retry_briefly() -> tenacity.AsyncRetrying:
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
    async with AsyncExitStack() as stack:
        yield [Client(one, await stack.enter_async_context(open_sdk(one.url, one.key))) for one in endpoint.replicas]
