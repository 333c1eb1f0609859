"""Proves, on the running server, that each adapter changes the log-probabilities."""

import base64
import http.client
import io
import json
import random
import secrets
from collections.abc import Sequence
from typing import Any

from PIL import Image

from engines.errors import EngineError
from serve.address import Address

PROBES = 3  # An adapter passes at the first one that shows its effect.
LEAST_EFFECT = 1e-5
REPLY_SECONDS = 900  # The first request compiles kernels.


class NoAnswer(Exception):
    """The server could not answer a probe."""


def measure_effects(address: Address, base: str, adapters: Sequence[str]) -> dict[str, float]:
    """How far each adapter moves the first token's log-probabilities. Raises for one that does no more than noise."""
    effects: dict[str, float] = {}
    for seed in range(PROBES):
        if not (unproven := [name for name in adapters if name not in effects]):
            break
        messages = _probe(seed)
        expected = _log_probabilities(address, base, messages)
        noise = _distance(expected, _log_probabilities(address, base, messages))
        for name in unproven:
            effect = _distance(expected, _log_probabilities(address, name, messages))
            if effect > max(LEAST_EFFECT, 2 * noise):
                effects[name] = effect
    if idle := [name for name in adapters if name not in effects]:
        raise EngineError(
            f"the adapter '{idle[0]}' does nothing: on {PROBES} prompts its log-probabilities were the base model's. "
            "Its weights are zero or untrained, or the engine did not apply them."
        )
    return effects


def _probe(seed: int) -> list[dict[str, Any]]:
    """A shot and a query, so that this also shows that the engine survives images."""
    generator = random.Random(seed)
    parts: list[dict[str, Any]] = []
    for text in ("Answer: Yes\n\n", "Answer with Yes or No only."):
        png = io.BytesIO()
        Image.frombytes("RGB", (8, 8), generator.randbytes(192)).resize((128, 128)).save(png, "PNG")
        url = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        parts.append({"type": "image_url", "image_url": {"url": url}})
        parts.append({"type": "text", "text": f"\nIs there an anomaly in the image?\n{text}"})
    return [{"role": "user", "content": parts}]


def _log_probabilities(address: Address, model: str, messages: list[dict[str, Any]]) -> list[float]:
    body = {"model": model, "messages": messages, "temperature": 0, "max_tokens": 1, "logprobs": True}
    # The salt keeps vLLM from reusing a prefix, which would round differently.
    body |= {"top_logprobs": 20, "cache_salt": secrets.token_hex(8)}
    try:
        status, reply = address.request("chat/completions", body, seconds=REPLY_SECONDS)
    except (OSError, http.client.HTTPException) as error:
        raise NoAnswer(f"gave no answer for '{model}' ({error})") from error
    try:
        top = json.loads(reply)["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
        return sorted((float(token["logprob"]) for token in top), reverse=True)
    except (ValueError, LookupError, TypeError) as error:
        raise NoAnswer(f"gave no log-probabilities for '{model}' (status {status}, {reply[:300]!r})") from error


def _distance(first: Sequence[float], second: Sequence[float]) -> float:
    return max((abs(a - b) for a, b in zip(first, second, strict=False)), default=0.0)
