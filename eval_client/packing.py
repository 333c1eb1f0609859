"""A row with its images, and a form of it that keeps a large file's rows in little memory."""

import functools
import json
import zlib
from pathlib import Path

from data_prep.rows import Row

_Parts = tuple[Row, tuple[Path | str, ...], str]


class Question:
    __slots__ = ("_digest", "_parts")

    def __init__(self, row: Row, images: tuple[Path, ...], digest: str, query: str = "") -> None:
        self._digest = bytes.fromhex(digest)
        self._parts = row, images, query

    def _opened(self) -> _Parts:
        return self._parts

    @property
    def digest(self) -> str:
        """Of the prompt and the images' bytes: all that the model sees."""
        return self._digest.hex()

    @property
    def row(self) -> Row:
        return self._opened()[0]

    @property
    def images(self) -> tuple[Path, ...]:
        return tuple(map(Path, self._opened()[1]))

    @property
    def paths(self) -> list[str]:
        """The same as text, which is quicker."""
        return list(map(str, self._opened()[1]))

    @property
    def query(self) -> str:
        """A digest of the last image alone."""
        return self._opened()[2]


class PackedQuestion(Question):
    """Takes a few hundred bytes, where a parsed row takes thousands."""

    __slots__ = ("_like", "_packed")
    _like: bytes

    def __init__(self, row: Row, images: list[str], digest: str, query: str, like: Question | None) -> None:
        """It keeps only what sets it apart from the first of its file; `like` is any earlier one."""
        text = row.as_line() + json.dumps([None if images == row.images else images, query]).encode()
        self._digest, self._like = bytes.fromhex(digest), like._like if isinstance(like, PackedQuestion) else text
        packer = zlib.compressobj(wbits=-13, memLevel=4, zdict=self._like)
        self._packed: bytes = packer.compress(text) + packer.flush()

    def _opened(self) -> _Parts:
        return _unpacked(self._packed, self._like)


@functools.lru_cache(maxsize=256)
def _unpacked(packed: bytes, like: bytes) -> _Parts:
    line, _, rest = zlib.decompressobj(wbits=-13, zdict=like).decompress(packed).partition(b"\n")
    row, (images, query) = Row.model_validate_json(line), json.loads(rest)
    return row, tuple(images or row.images), query
