"""A stand-in that reads each request and answers at once, so that only the client's work is left to measure."""

import json
import multiprocessing
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

MODEL = "instant"
_WORDS = ("Yes", "No", "yes", "no", "The", "There", "It", "This", "Y", "N")
_TOP = [{"token": word, "logprob": -0.3 - place, "bytes": list(word.encode())} for place, word in enumerate(_WORDS)]
_CHOICE = {
    "index": 0,
    "finish_reason": "stop",
    "message": {"role": "assistant", "content": "Yes"},
    "logprobs": {"content": [{**_TOP[0], "top_logprobs": _TOP}]},
}
_USAGE = {"prompt_tokens": 1100, "completion_tokens": 2, "total_tokens": 1102}
_REPLY = json.dumps(
    {"id": "1", "object": "chat.completion", "created": 0, "model": MODEL, "choices": [_CHOICE], "usage": _USAGE}
)


@contextmanager
def instant_server() -> Iterator[str]:
    """Yields its URL. It runs in a process of its own."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("spawn").Process(target=_serve, args=(listener,), daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            process.kill()


def _serve(listener: socket.socket) -> None:
    async def models(request: web.Request) -> web.Response:
        return web.json_response({"data": [{"id": MODEL, "root": MODEL, "owned_by": "vllm"}]})

    async def complete(request: web.Request) -> web.Response:
        await request.release()
        return web.json_response(text=_REPLY)

    app = web.Application()
    app.add_routes([web.get("/v1/models", models), web.post("/v1/chat/completions", complete)])
    web.run_app(app, sock=listener, print=None)
