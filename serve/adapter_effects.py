"""Shows, on the running server, that each adapter changes the log-probabilities."""

import asyncio
from collections.abc import Sequence

from openai import AsyncOpenAI, OpenAIError

from ccicl_core.chat.connection import complete, open_sdk
from ccicl_core.chat.probe import TopTokens, distance, probe_body, top_tokens
from ccicl_core.errors import EngineError
from serve.address import Address, api_key

PROBES = 3  # An adapter passes at the first one that shows its effect.
LEAST_EFFECT = 1e-5
REPLY_SECONDS = 900  # The first request compiles kernels.


class NoAnswer(Exception):
    """The server could not answer a probe."""


def measure_effects(address: Address, base: str, adapters: Sequence[str]) -> dict[str, float]:
    """How far each adapter moves the first token's log-probabilities. Raises for one that does no more than noise."""
    return asyncio.run(_measure(address, base, adapters))


async def _measure(address: Address, base: str, adapters: Sequence[str]) -> dict[str, float]:
    effects: dict[str, float] = {}
    async with open_sdk(address.url, api_key(), use_proxy=False) as sdk:
        for shots in range(1, PROBES + 1):  # An adapter that only compares the query with shots needs some.
            if not (unproven := [name for name in adapters if name not in effects]):
                break
            expected = await _read(sdk, base, shots)
            noise = distance(expected, await _read(sdk, base, shots))
            for name in unproven:
                if (effect := distance(expected, await _read(sdk, name, shots))) > max(LEAST_EFFECT, 2 * noise):
                    effects[name] = effect
    if idle := [name for name in adapters if name not in effects]:
        raise EngineError(
            f"the adapter '{idle[0]}' does nothing: on {PROBES} prompts its log-probabilities were the base model's. "
            "Its weights are zero or untrained, or the engine did not apply them."
        )
    return effects


async def _read(sdk: AsyncOpenAI, model: str, shots: int) -> TopTokens:
    body = probe_body(model, {"temperature": 0, "max_tokens": 1}, shots)
    try:
        response = await asyncio.wait_for(complete(sdk, body), REPLY_SECONDS)
    except (OpenAIError, TimeoutError, ValueError) as error:
        raise NoAnswer(f"gave no answer for '{model}' ({str(error)[:300] or 'too slow'})") from error
    if not (reading := top_tokens(response)):
        raise NoAnswer(f"gave no log-probabilities for '{model}' ({str(response)[:300]})")
    return reading
