"""A request's JSON. Images become base64 only as they are sent, and never pass through the JSON encoder."""

import base64
import json
import secrets
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

CHUNK_BYTES = 2**17
_GAP = secrets.token_hex(16)  # No prompt can hold it, as it is never sent.


@dataclass(frozen=True)
class DataUrl:
    """Stands in a body for the string data:KIND;base64,CONTENT."""

    kind: str
    content: bytes


class Body:
    def __init__(self, value: Mapping[str, Any]) -> None:
        self._contents: list[bytes] = []
        self._texts = json.dumps(value, default=self._with_gap).encode().split(_GAP.encode())
        self.size = sum(map(len, self._texts)) + sum(4 * ((len(one) + 2) // 3) for one in self._contents)

    def _with_gap(self, url: DataUrl) -> str:
        self._contents.append(url.content)
        return f"data:{url.kind};base64,{_GAP}"

    def __bytes__(self) -> bytes:
        return b"".join(self._pieces())

    async def chunks(self) -> AsyncIterator[bytes]:
        chunk = b""
        for piece in self._pieces():
            if len(chunk := chunk + piece) >= CHUNK_BYTES:
                yield chunk
                chunk = b""
        yield chunk

    def _pieces(self) -> Iterator[bytes]:
        for text, content in zip(self._texts, [*self._contents, b""], strict=True):
            yield text + base64.b64encode(content)
