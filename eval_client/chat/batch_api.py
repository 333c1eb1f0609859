"""OpenAI's files and batches, through the SDK, with retries that never start a batch twice."""

import json
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Final, TypeVar

import jsonlines
import tenacity
from openai.types import Batch

from ccicl_core.errors import EvalError
from ccicl_core.terminal import say
from eval_client.chat.client import Client, retry_briefly, retrying
from eval_client.chat.request_errors import RequestError, TransientError

ROUTE: Final = "/v1/chat/completions"
ENDED = ("completed", "failed", "expired", "cancelled")
TRANSFER_SECONDS, CALL_SECONDS = 3600, 60
OUTAGE_SECONDS = 600  # A day's wait should outlast a lost connection.
T = TypeVar("T")


class NotStarted(EvalError):
    """The provider has said no, so nothing is running or owed."""


@dataclass(frozen=True)
class BatchApi:
    client: Client
    timeout: float | None = None

    async def upload(self, file: IO[bytes]) -> str:
        def send() -> Awaitable[Any]:
            return self.client.sdk.files.create(file=("ccicl.jsonl", file, "application/jsonl"), purpose="batch")

        file.flush()
        return str((await retry_briefly()(self._call, send, "id", TRANSFER_SECONDS)).id)

    async def start(self, file_id: str, *, may_exist: bool) -> Batch:
        """A request whose reply was lost may have started a batch, and a second one would be paid for too."""

        def create() -> Awaitable[Batch]:
            return self.client.sdk.batches.create(input_file_id=file_id, endpoint=ROUTE, completion_window="24h")

        async def attempt() -> Batch:
            nonlocal may_exist
            found: Batch | None = await retry_briefly()(self._find, file_id) if may_exist else None
            if found:
                return found
            may_exist = True
            try:
                return await self._call(create, "id")
            except TransientError:
                raise
            except (RequestError, EvalError) as error:
                raise NotStarted(f"the batch was refused: {error}") from error

        return await retry_briefly()(attempt)

    async def status(self, batch_id: str, *, patiently: bool) -> Batch:
        policy = retrying(tenacity.stop_after_delay(OUTAGE_SECONDS)) if patiently else retry_briefly()
        return await policy(self._call, lambda: self.client.sdk.batches.retrieve(batch_id), "status")

    async def lines(self, file_id: str) -> AsyncIterator[dict[str, Any]]:
        """The whole file is fetched and checked first, since a line that is missing would be paid for again."""

        def read(path: Path) -> Iterator[dict[str, Any]]:
            with jsonlines.open(path, loads=json.loads) as reader:
                yield from reader.iter(type=dict, skip_empty=True)

        async def download(path: Path) -> None:
            async with self.client.sdk.files.with_streaming_response.content(file_id) as response:
                await response.stream_to_file(path)
            for _ in read(path):
                pass

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "replies.jsonl")
            await retry_briefly()(self.client.call, lambda: download(path), self.timeout or TRANSFER_SECONDS)
            for line in read(path):
                yield line

    async def delete(self, file_id: str) -> None:
        try:
            await retry_briefly()(self._call, lambda: self.client.sdk.files.delete(file_id), "id")
        except (RequestError, EvalError) as error:
            if "HTTP 404" not in str(error):
                name = self.client.endpoint.quote(file_id)
                say(f"Warning: {name} is still at the provider; delete it there. {error}")

    async def _find(self, file_id: str) -> Batch | None:
        page = await self._call(lambda: self.client.sdk.batches.list(limit=100), "data")
        while not (found := next((batch for batch in page.data if batch.input_file_id == file_id), None)):
            if not page.has_next_page():
                return None
            page = await self._call(page.get_next_page, "data")
        return found

    async def _call(self, request: Callable[[], Awaitable[T]], needed: str, seconds: float = CALL_SECONDS) -> T:
        """The SDK hands on whatever came, so a reply without the `needed` field is taken to be garbled."""
        try:
            reply = await self.client.call(request, self.timeout or seconds)
        except (AttributeError, TypeError):  # The SDK raises these for a page that is no JSON object.
            reply = None
        if reply is None or getattr(reply, needed, None) is None:
            raise TransientError("a reply of the Batch API is not as OpenAI documents it")
        return reply
