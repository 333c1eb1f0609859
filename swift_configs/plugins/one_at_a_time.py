"""Makes `swift deploy` answer each request by itself.

Its transformers engine pools waiting requests by their sampling settings alone, so a request for one adapter can be
answered by another. An exception also ends its worker thread, after which every request hangs.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from swift.infer_engine import TransformersEngine

# Only the worker gets a team of threads. With a second team, from loading the model, OpenMP would count more threads
# than cores, and put them to sleep between any two operations.
_worker = ThreadPoolExecutor(max_workers=1, initializer=torch.set_num_threads, initargs=(torch.get_num_threads(),))
torch.set_num_threads(1)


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
