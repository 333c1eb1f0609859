"""One server: asks it a row with retries, and tells a bad row or a bad moment from a dead server."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

import tenacity

from ccicl_core.chat.probe import probe_messages
from ccicl_core.errors import EvalError
from ccicl_core.terminal import say
from eval_client.chat.client import Client, retry_briefly, retrying
from eval_client.chat.completion import read_completion
from eval_client.chat.probing import still_fits
from eval_client.chat.request_errors import (
    Blocked,
    DoesNotFit,
    RequestError,
    ServerDown,
    TimedOut,
    TransientError,
    Unreachable,
)
from eval_client.chat.watchdog import watch
from eval_client.log.answer_log import Subject
from eval_client.questions.question import Question
from eval_client.questions.reply import Reply
from eval_client.running.throttle import Throttle

ATTEMPTS = 5  # at a row, in one round; rate limits count only after BUSY_SECONDS
CHECK_AFTER = 8  # failures in a row
BUSY_SECONDS = 180  # A limit per minute has passed three times by then.
RETURN_SECONDS = 30.0


class Replica:
    def __init__(self, client: Client, concurrency: int | None, timeout: float | None) -> None:
        self.client = client
        self.url = client.endpoint.url
        self.throttle = Throttle(concurrency, timeout)
        self.is_up = True
        self._timeout = timeout
        self._has_answered = False
        self._failures = 0
        self._rate_limits = 0
        self._last_answer = time.monotonic()
        self._checking = asyncio.Lock()

    async def ask(self, model: str, question: Question) -> Reply:
        failures = time_outs = 0
        began = time.monotonic()

        async def attempt() -> Reply:
            nonlocal failures, time_outs
            async with self._checking:
                pass
            try:
                async with self.throttle.slot():
                    seconds = self.throttle.seconds_allowed(time_outs)
                    reply = await self.client.ask(model, question, seconds)
            except RequestError as error:
                if isinstance(error, TransientError) and error.is_rate_limit:
                    failures += time.monotonic() - began > BUSY_SECONDS
                    await self._rate_limited(model, error)
                elif not isinstance(error, DoesNotFit):
                    failures += 1
                    time_outs += isinstance(error, TimedOut)
                    await self._failed(model, error)
                raise
            self._has_answered, self._failures, self._rate_limits = True, 0, 0
            self._last_answer = time.monotonic()
            return reply

        return await retrying(lambda _: failures >= ATTEMPTS)(attempt)

    async def watch(self) -> None:
        await watch(self.client, lambda: self._last_answer)

    async def come_back(self, subjects: Sequence[Subject]) -> None:
        """Returns once the server answers again with the same weights. Without probes that cannot be known."""
        probes = {subject.name: subject.probe for subject in subjects if subject.probe}
        while not self.is_up:
            await asyncio.sleep(RETURN_SECONDS)
            with suppress(RequestError, EvalError):
                self.is_up = len(probes) == len(subjects) and all(
                    [await still_fits(self.client, name, probe, self._timeout) for name, probe in probes.items()]
                )
            if self.is_up:
                self._failures = 0
                say(f"{self.url} is back, with the same weights.")

    async def _rate_limited(self, model: str, error: TransientError) -> None:
        self._rate_limits += 1
        if self._rate_limits == CHECK_AFTER or error.retry_after > BUSY_SECONDS / 3:
            say(f"{self.url} limits the rate of requests; waiting. {error}")
        async with self._checking:
            if self._rate_limits > CHECK_AFTER and time.monotonic() - self._last_answer > BUSY_SECONDS:
                await self._check(model)
                self._rate_limits = 0

    async def _failed(self, model: str, error: RequestError) -> None:
        self._failures += CHECK_AFTER if isinstance(error, Unreachable) else 1
        async with self._checking:
            if self._failures >= CHECK_AFTER:
                await self._check(model)
                self._failures = 0

    async def _check(self, model: str) -> None:
        """If a minimal request is answered, the fault lies with the rows."""
        began = time.monotonic()

        async def attempt() -> None:
            with suppress(Blocked):
                body = self.client.body(model, probe_messages())
                response, _ = await self.client.send(body, self.throttle.seconds_allowed())
                read_completion(self.client.endpoint, response)

        try:
            try:
                await retry_briefly()(attempt)
            except TransientError as error:
                # A hosted API that has answered before, and now reports errors of its own, is overloaded and not gone.
                is_overloaded = self.client.endpoint.is_hosted and self._has_answered and error.status
                if error.is_rate_limit or not is_overloaded:
                    raise
                say(f"{self.url} is failing; waiting up to {BUSY_SECONDS} s for that to pass. {error}")
                await retrying(tenacity.stop_after_delay(BUSY_SECONDS))(attempt)
        except RequestError as error:
            if self._last_answer < began:
                state = "has stopped answering" if self._has_answered else "answers no request"
                raise ServerDown(f"{self.url} {state} for {model}: {error}") from error
