"""Takes in pictures: a limited number at once, each of a limited size."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

T = TypeVar("T")
MAX_BYTES, MAX_QUEUED, UPLOAD_SECONDS = 50_000_000, 32, 60


class Uploads:
    def __init__(self, workers: int) -> None:
        self._workers, self._queued = ThreadPoolExecutor(workers), 0

    async def take(self, request: Request, work: Callable[[bytes], T]) -> T:
        if self._queued >= MAX_QUEUED:
            await _body(request, keep=False)  # A client that is still sending would see only a broken pipe.
            raise HTTPException(503, f"{MAX_QUEUED} pictures are waiting already; try again", {"Retry-After": "1"})
        self._queued += 1
        try:
            return await asyncio.wrap_future(self._workers.submit(work, await _body(request)))
        finally:
            self._queued -= 1


async def _body(request: Request, *, keep: bool = True) -> bytes:
    too_large = HTTPException(413, f"the picture is over the limit of {MAX_BYTES:,} bytes")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the picture itself as the body, as `curl --data-binary @FILE` does")
    content, size = bytearray(), 0
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            async for chunk in request.stream():
                content += chunk if keep else b""
                if (size := size + len(chunk)) > MAX_BYTES:
                    raise too_large
    except (TimeoutError, ClientDisconnect) as error:
        raise HTTPException(408, f"the picture did not arrive whole within {UPLOAD_SECONDS} s") from error
    return bytes(content)
