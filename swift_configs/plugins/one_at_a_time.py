"""Makes `swift deploy` answer each request by itself.

Its transformers engine pools waiting requests by their sampling settings alone, so a request for one adapter can be
answered by another. An exception also ends its worker thread, after which every request hangs.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from swift.infer_engine import TransformersEngine

_worker = ThreadPoolExecutor(max_workers=1)


async def _infer_async(self: Any, request: Any, config: Any, **options: Any) -> Any:
    loop = asyncio.get_running_loop()
    if not config.stream:
        return await loop.run_in_executor(_worker, lambda: self._infer([request], config, **options)[0])

    # The worker runs to the end of the reply before any of it is sent, since it holds the adapter until then.
    batches = await loop.run_in_executor(_worker, lambda: list(self._infer([request], config, **options)))

    async def chunks() -> Any:
        for (chunk,) in batches:
            yield chunk

    return chunks()


TransformersEngine.infer_async = _infer_async
