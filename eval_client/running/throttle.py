"""How many requests one server gets at a time, and how long each may take."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from eval_client.chat.client import TIMEOUT_SECONDS
from eval_client.chat.request_errors import TimedOut, TransientError

FIRST_CONCURRENCY, MAX_CONCURRENCY = 8, 64
WINDOW = 20  # requests, after which the limit is reconsidered
AT_EASE, STRAINED = 0.15, 0.3  # shares of a window that were turned away, timed out or nearly did
PAUSE_AFTER = 3  # rate limits in a row
LEAST_TIMEOUT_SECONDS = 30

Sign = Literal["quick", "queued", "strained"]


class Throttle:
    """The limit is halved under strain, and grows by a quarter while replies come quickly.

    A stray 429 or 503 delays its own row alone: fewer requests would not cure it.
    """

    def __init__(self, concurrency: int | None = None, timeout: float | None = None) -> None:
        self.limit = concurrency or FIRST_CONCURRENCY
        self.in_flight = 0
        self._ceiling = concurrency or MAX_CONCURRENCY
        self._timeout = timeout
        self._window: Counter[Sign] = Counter()
        self._rate_limits = 0
        self._last_cut = self._paused_until = -math.inf
        self._freed = asyncio.Event()
        self.forget_times()

    def forget_times(self) -> None:
        """Another model or file may be far slower."""
        self._replies, self._fastest, self._slowest = 0, math.inf, 0.0

    def expect_slower(self) -> None:
        """Another model joins those whose times are known."""
        self._replies = 0

    def seconds_allowed(self, time_outs: int = 0) -> float:
        """Once replies have shown how long they take, one that hangs is not waited for as long as a first one."""
        if self._timeout or self._replies < WINDOW:
            return self._timeout or TIMEOUT_SECONDS
        return min(TIMEOUT_SECONDS, max(LEAST_TIMEOUT_SECONDS, 5 * self._slowest) * 4.0**time_outs)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        while (pause := self._paused_until - time.monotonic()) > 0 or self.in_flight >= self.limit:
            self._freed.clear()
            await (asyncio.sleep(pause) if pause > 0 else self._freed.wait())
        started = time.monotonic()
        self.in_flight += 1
        try:
            yield
        except TransientError as error:
            self.failed(error, started)
            raise
        else:
            self.answered(started, time.monotonic() - started)
        finally:
            self.in_flight -= 1
            self._freed.set()

    def answered(self, started: float, seconds: float) -> None:
        self._rate_limits = 0
        self._replies += 1
        self._fastest, self._slowest = min(self._fastest, seconds), max(self._slowest, seconds)
        if seconds > (self._timeout or TIMEOUT_SECONDS) / 2:
            self._note("strained", started)
        else:  # Where replies queue, more requests would only queue too.
            self._note("quick" if seconds < max(1, 3 * self._fastest) else "queued", started)

    def failed(self, error: TransientError, started: float) -> None:
        if error.is_rate_limit:
            self._rate_limits += 1
            if self._rate_limits >= PAUSE_AFTER:
                self._paused_until = max(self._paused_until, time.monotonic() + error.retry_after)
        if error.is_rate_limit or error.status in (503, 529) or isinstance(error, TimedOut):
            self._note("strained", started)

    def _note(self, sign: Sign, started: float) -> None:
        if started < self._last_cut:  # It says nothing of the limit since.
            return
        self._window[sign] += 1
        size = max(WINDOW, self.limit)
        if self._window["strained"] > STRAINED * size:
            self.limit, self._last_cut = max(1, self.limit // 2), time.monotonic()
        elif self._window.total() < size:
            return
        elif self._window["strained"] <= AT_EASE * size and self._window["quick"] > self._window["queued"]:
            self.limit = min(self._ceiling, math.ceil(1.25 * self.limit))
        self._window.clear()
