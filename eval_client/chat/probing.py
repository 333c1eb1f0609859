"""Sends the probe, which shows whether a server still has the same weights behind a name."""

import asyncio
import math
from typing import Any

from ccicl_core.chat.probe import Probe, TopTokens, distance, probe_body, probe_messages, top_tokens
from eval_client.chat.client import TIMEOUT_SECONDS, Client, retry_briefly
from eval_client.chat.completion import read_completion
from eval_client.chat.watchdog import watched

LEAST_TOLERANCE = 1e-3


async def read_probe(client: Client, model: str, seconds: float | None, shots: int = 0) -> TopTokens:
    """Empty if the server gives no log-probabilities."""
    response = await _send(client, probe_body(model, client.endpoint.with_token_cap(1).settings, shots), seconds)
    return {client.endpoint.without_key(token): value for token, value in top_tokens(response).items()}


async def read_name(client: Client, model: str, seconds: float | None) -> str | None:
    """The model that the server's replies name now."""
    body = {"model": model, "messages": probe_messages(0), **client.endpoint.with_token_cap(16).settings}
    return read_completion(client.endpoint, await _send(client, body, seconds)).model


async def _send(client: Client, body: dict[str, Any], seconds: float | None) -> Any:
    async def attempt() -> Any:
        response, _ = await client.send(body, seconds or TIMEOUT_SECONDS)
        read_completion(client.endpoint, response)
        return response

    return await watched(client, retry_briefly()(attempt))


async def calibrate(client: Client, model: str, reading: TopTokens, seconds: float | None) -> Probe:
    """Readings of the same weights vary with what else is in the batch, so two more are taken side by side."""
    others = await asyncio.gather(*(read_probe(client, model, seconds) for _ in range(2)))
    noise = max((distance(reading, other) for other in others if other), default=0)
    return Probe(reading=reading, tolerance=max(LEAST_TOLERANCE, 3 * noise, rounding_step(reading)))


async def still_fits(client: Client, model: str, probe: Probe, seconds: float | None) -> bool:
    """A second reading keeps one stray batch from passing for other weights."""
    return probe.fits(await read_probe(client, model, seconds)) or probe.fits(await read_probe(client, model, seconds))


def rounding_step(reading: TopTokens) -> float:
    """Logits of 16 bits lie on a grid, and so do the gaps between log-probabilities. In float32 this is 0."""
    best, *rest = sorted(reading.values(), reverse=True)[:8]
    for step in (2.0**-power for power in range(3, 11)):
        if len(rest) >= 4 and all(abs(math.remainder(best - value, step)) < 2e-5 for value in rest):
            return step
    return 0
