"""A probe is a fixed request whose log-probabilities tell one set of weights from another."""

import base64
import functools
import io
import math
import secrets
import statistics
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from PIL import Image

from ccicl_core.formats import Frozen

Messages = list[dict[str, Any]]
TopTokens = Mapping[str, float]  # the likeliest first tokens, with their log-probabilities
MOST_SHOTS = 3  # An adapter that only compares the query with shots has no effect without some.
LEAST_EFFECT = 1e-5


class Probe(Frozen):
    """How some weights answered, and by how much another reading of the same weights may differ."""

    reading: TopTokens
    tolerance: float

    def fits(self, reading: TopTokens) -> bool:
        return distance(self.reading, reading) <= self.tolerance


def image_part(media_type: str, content: bytes) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{base64.b64encode(content).decode()}"}}


@functools.cache
def probe_messages(shots: int = 0) -> Messages:
    """Stored readings depend on the pixels and words of the probe without shots, so those must never change."""
    parts: list[dict[str, Any]] = []
    for number in range(shots, -1, -1):
        pixels = bytes(
            (x // 28 * 53 + y // 28 * 97 + channel * 71 + number * 101) % 256
            for y in range(224)
            for x in range(224)
            for channel in range(3)
        )
        Image.frombytes("RGB", (224, 224), pixels).save(png := io.BytesIO(), "PNG")
        ending = "Answer: Yes\n\n" if number else "Answer with Yes or No only."
        text = f"\nIs there an anomaly in the image?\n{ending}"
        parts += [image_part("image/png", png.getvalue()), {"type": "text", "text": text}]
    return [{"role": "user", "content": parts}]


def probe_body(model: str, settings: Mapping[str, Any], shots: int = 0) -> dict[str, Any]:
    """vLLM keys its prefix cache by an adapter's name, and without the salt could answer for the old weights."""
    asked = {"logprobs": True, "top_logprobs": 20, "cache_salt": secrets.token_hex(8)}
    return {"model": model, "messages": probe_messages(shots), **settings, **asked}


def top_tokens(response: Any) -> TopTokens:
    """Empty if the server gave no log-probabilities."""
    with suppress(LookupError, TypeError, ValueError):
        first = response["choices"][0]["logprobs"]["content"][0]
        top = sorted((float(token["logprob"]), ascii(token["token"])) for token in first.get("top_logprobs") or [first])
        return {token: value for value, token in top if -1000 < value <= 1}
    return {}


def distance(first: TopTokens, second: TopTokens) -> float:
    """The mean difference. A token that one reading lacks is taken to be just below that reading's last."""
    if not (first and second):
        return math.inf
    floors = min(first.values()), min(second.values())
    return statistics.fmean(
        abs(first.get(token, floors[0]) - second.get(token, floors[1])) for token in {*first, *second}
    )


async def adapter_effects(
    read: Callable[[str, int], Awaitable[TopTokens]], base: str, adapters: Iterable[str], fewest_shots: int
) -> dict[str, float | None]:
    """How far each adapter moves the first token's log-probabilities, or None if by no more than noise on any probe.

    `read` asks a model the probe with that many shots.
    """
    effects: dict[str, float | None] = dict.fromkeys(adapters)
    for shots in range(fewest_shots, MOST_SHOTS + 1):
        if not (unproven := [name for name, effect in effects.items() if effect is None]):
            break
        expected = await read(base, shots)
        noise = distance(expected, await read(base, shots))
        for name in unproven:
            effect = distance(expected, await read(name, shots))
            if effect > max(LEAST_EFFECT, 2 * noise) or math.isinf(effect):
                effects[name] = effect
    return effects
