"""Sends one request to one server, in the OpenAI protocol."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Container
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import httpx2
import openai
import tenacity

from ccicl_core.chat.connection import CONNECT_SECONDS, complete, list_models, open_sdk
from ccicl_core.chat.probe import Messages
from ccicl_core.terminal import say
from eval_client.chat.completion import messages_of, read_completion
from eval_client.chat.endpoints import Endpoint
from eval_client.chat.request_errors import (
    Blocked,
    FieldRefused,
    RequestError,
    TimedOut,
    TooManyImages,
    TransientError,
    Unreachable,
)
from eval_client.chat.retry_policy import error_for
from eval_client.chat.server_limits import Body, ServerLimits
from eval_client.questions.question import Question
from eval_client.questions.reply import Reply

BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 30
TIMEOUT_SECONDS = 900  # On a CPU, a request may queue for minutes.
TOP_LOGPROBS = 10
NO_TEMPERATURE = "It refuses a temperature of 0 and was asked without one, so another run may answer differently."
T = TypeVar("T")


@dataclass(frozen=True)
class Client:
    endpoint: Endpoint
    sdk: openai.AsyncOpenAI
    limits: ServerLimits = field(default_factory=ServerLimits)

    async def ask(self, model: str, question: Question, seconds: float = TIMEOUT_SECONDS) -> Reply:
        self.limits.check_images(model, len(question.images))
        try:
            response, sent = await self.send(self.body(model, messages_of(question), question.reply_tokens), seconds)
        except Blocked as error:
            return Reply.blocked(error)
        except TooManyImages as error:
            self.limits.note_images(model, error)
            raise
        return self.noted(read_completion(self.endpoint, response, question.choices, question.words), sent)

    def body(self, model: str, messages: Messages, reply_tokens: int | None = None) -> Body:
        body = {"model": model, "messages": messages, **self.endpoint.for_reply_of(reply_tokens).settings}
        if self.endpoint.provider == "openai":  # A project that logs by default would keep the images.
            body.setdefault("store", False)
        return body | ({"logprobs": True, "top_logprobs": TOP_LOGPROBS} if self.endpoint.has_logprobs else {})

    async def send(self, body: Body, seconds: float) -> tuple[Any, Body]:
        """The response, and the body as it was sent: without the optional fields that the server refuses."""
        sent = self.limits.fitted(body)
        try:
            return await self.call(lambda: complete(self.sdk, sent), seconds), sent
        except FieldRefused as error:
            self.give_way(sent, error)
            return await self.send(body, seconds)

    def give_way(self, sent: Body, error: FieldRefused) -> None:
        if (change := self.limits.give_way(sent, error)) and error.field != "cache_salt":
            say(change)

    def noted(self, reply: Reply, sent: Container[str]) -> Reply:
        """The identity in the log has the temperature that was wanted, so the reply must say if it was left out."""
        is_dropped = "temperature" in self.endpoint.settings and "temperature" not in sent
        return replace(reply, doubt=NO_TEMPERATURE) if is_dropped else reply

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
        yield [
            Client(replica, await stack.enter_async_context(open_sdk(replica.url, replica.key)))
            for replica in endpoint.replicas
        ]
