"""python with_bare_sdk.py ROWS URL MODEL LOG: the least that a script on the openai SDK must do to ask our rows."""

import asyncio
import base64
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from openai import AsyncOpenAI

CONCURRENCY = 64  # what our client grows to on a quick server


def messages(row: dict[str, Any]) -> Any:
    parts: list[dict[str, Any]] = []
    for text, image in zip(row["messages"][0]["content"].split("<image>"), [*row["images"], None], strict=True):
        if text:
            parts.append({"type": "text", "text": text})
        if image:
            url = f"data:image/jpeg;base64,{base64.b64encode(Path(image).read_bytes()).decode()}"
            parts.append({"type": "image_url", "image_url": {"url": url}})
    return [{"role": "user", "content": parts}]


async def main(rows: str, url: str, model: str, log: str) -> None:
    async def keep_asking(lines: Iterator[str]) -> None:
        for line in lines:
            reply = await client.chat.completions.create(
                model=model,
                messages=messages(json.loads(line)),
                temperature=0,
                max_tokens=32,
                logprobs=True,
                top_logprobs=10,
            )
            print(json.dumps(reply.choices[0].message.content), file=replies)

    async with AsyncOpenAI(base_url=url, api_key="none", max_retries=0) as client:
        with Path(rows).open() as lines, Path(log).open("w") as replies:
            await asyncio.gather(*(keep_asking(lines) for _ in range(CONCURRENCY)))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
