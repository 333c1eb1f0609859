"""A fixed request whose log-probabilities show whether a server still has the same weights behind a name."""

import asyncio
import base64
import functools
import io
import math
import secrets
import statistics
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from PIL import Image
from pydantic import BaseModel, ConfigDict

from eval_client.client import TIMEOUT_SECONDS, Client, briefly
from eval_client.errors import FieldRefused
from eval_client.messages import Messages
from eval_client.replies import read_completion
from eval_client.watchdog import watched

LEAST_TOLERANCE = 1e-3
Reading = Mapping[str, float]  # the likeliest first tokens, with their log-probabilities


class Probe(BaseModel):
    model_config = ConfigDict(frozen=True)

    reading: Reading
    tolerance: float

    def fits(self, reading: Reading) -> bool:
        return distance(self.reading, reading) <= self.tolerance


@functools.cache
def probe_messages() -> Messages:
    """Stored readings depend on these pixels and words, so they must never change."""
    png = io.BytesIO()
    pixels = bytes(
        (x // 28 * 53 + y // 28 * 97 + channel * 71) % 256
        for y in range(224)
        for x in range(224)
        for channel in range(3)
    )
    Image.frombytes("RGB", (224, 224), pixels).save(png, "PNG")
    text = {"type": "text", "text": "\nIs there an anomaly in the image?\nAnswer with Yes or No only."}
    url = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}, text]}]


async def read_probe(client: Client, model: str, seconds: float | None) -> Reading:
    """Empty if the server gives no log-probabilities."""
    body = {"model": model, "messages": probe_messages(), **client.endpoint.with_token_cap(1).settings}
    # vLLM keys its prefix cache by an adapter's name, and without the salt could answer for the old weights.
    body |= {"logprobs": True, "top_logprobs": 20, "cache_salt": secrets.token_hex(8)}

    async def attempt() -> Any:
        sent = {name: value for name, value in body.items() if (model, name) not in client.refused}
        try:
            response = await client.request("chat/completions", sent, seconds or TIMEOUT_SECONDS)
        except FieldRefused as error:
            if error.field == "logprobs" or error.field not in sent:
                return None
            client.refused.add((model, error.field))
            return await attempt()
        read_completion(client.endpoint, response)
        return response

    response: Any = await watched(client, briefly()(attempt))
    with suppress(LookupError, TypeError, ValueError):
        first = response["choices"][0]["logprobs"]["content"][0]
        top = sorted((float(one["logprob"]), ascii(one["token"])) for one in first.get("top_logprobs") or [first])
        return {client.endpoint.without_key(token): value for value, token in top if -1000 < value <= 1}
    return {}


async def calibrate(client: Client, model: str, reading: Reading, seconds: float | None) -> Probe:
    """Readings of the same weights vary with what else is in the batch, so two more are taken side by side."""
    others = await asyncio.gather(*(read_probe(client, model, seconds) for _ in range(2)))
    noise = max((distance(reading, other) for other in others if other), default=0)
    return Probe(reading=reading, tolerance=max(LEAST_TOLERANCE, 3 * noise, rounding_step(reading)))


async def still_fits(client: Client, model: str, probe: Probe, seconds: float | None) -> bool:
    """A second reading keeps one stray batch from passing for other weights."""
    return probe.fits(await read_probe(client, model, seconds)) or probe.fits(await read_probe(client, model, seconds))


def distance(first: Reading, second: Reading) -> float:
    """The mean difference. A token that one reading lacks is taken to be just below that reading's last."""
    if not (first and second):
        return math.inf
    floors = min(first.values()), min(second.values())
    return statistics.fmean(
        abs(first.get(token, floors[0]) - second.get(token, floors[1])) for token in {*first, *second}
    )


def rounding_step(reading: Reading) -> float:
    """Logits of 16 bits lie on a grid, and so do the gaps between log-probabilities. In float32 this is 0."""
    best, *rest = sorted(reading.values(), reverse=True)[:8]
    for step in (2.0**-power for power in range(3, 11)):
        if len(rest) >= 4 and all(abs(math.remainder(best - value, step)) < 2e-5 for value in rest):
            return step
    return 0
