"""Shows, on the running server, that each adapter changes the log-probabilities."""

import asyncio
from collections.abc import Sequence
from functools import partial

from openai import AsyncOpenAI, OpenAIError

from ccicl_core.chat.connection import complete, open_sdk
from ccicl_core.chat.probe import MOST_SHOTS, TopTokens, adapter_effects, probe_body, top_tokens
from ccicl_core.errors import EngineError
from serve.address import Address, api_key

REPLY_SECONDS = 900  # The first request compiles kernels.


class NoAnswer(Exception):
    """The server could not answer a probe."""


def measure_effects(address: Address, base: str, adapters: Sequence[str]) -> dict[str, float]:
    """How far each adapter moves the first token's log-probabilities. Raises for one that does no more than noise."""
    return asyncio.run(_measure(address, base, adapters))


async def _measure(address: Address, base: str, adapters: Sequence[str]) -> dict[str, float]:
    async with open_sdk(address.url, api_key(), use_proxy=False) as sdk:
        effects = await adapter_effects(partial(_read, sdk), base, adapters, fewest_shots=1)
    if idle := [name for name, effect in effects.items() if effect is None]:
        raise EngineError(
            f"the adapter '{idle[0]}' does nothing: on {MOST_SHOTS} prompts its log-probabilities were the base "
            "model's. Its weights are zero or untrained, or the engine did not apply them."
        )
    return {name: effect or 0 for name, effect in effects.items()}


async def _read(sdk: AsyncOpenAI, model: str, shots: int) -> TopTokens:
    body = probe_body(model, {"temperature": 0, "max_tokens": 1}, shots)
    try:
        response = await asyncio.wait_for(complete(sdk, body), REPLY_SECONDS)
    except (OpenAIError, TimeoutError, ValueError) as error:
        raise NoAnswer(f"gave no answer for '{model}' ({str(error)[:300] or 'too slow'})") from error
    if not (reading := top_tokens(response)):
        raise NoAnswer(f"gave no log-probabilities for '{model}' ({str(response)[:300]})")
    return reading
