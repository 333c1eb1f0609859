"""Holds media that were rendered while their sources were being checked, until it is known which the build needs."""

import os
import tempfile
import threading
import weakref

from ccicl_core.cache import cache_folder

MAX_BYTES = 2_000_000_000


class Prerendered:
    """In a file with no name, which a kill cannot leave behind. What finds no room is rendered again."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0, dir=cache_folder())  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._places: dict[str, tuple[int, int]] = {}
        self._lock = threading.Lock()
        self.has_room = True

    def put(self, name: str, content: bytes) -> None:
        with self._lock:
            try:
                start = self._file.seek(0, os.SEEK_END)
                self.has_room = start < MAX_BYTES and self._file.write(content) == len(content)
            except OSError:
                self.has_room = False
            if self.has_room:
                self._places[name] = start, len(content)

    def get(self, name: str) -> bytes | None:
        if name not in self._places:
            return None
        start, size = self._places[name]
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)
