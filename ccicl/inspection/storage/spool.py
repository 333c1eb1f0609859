"""Holds examples' files until they are saved. The user may delete theirs, and they are too large for memory."""

import hashlib
import os
import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import partial


class Spool:
    def __init__(self) -> None:
        self.files: dict[str, Callable[[], bytes]] = {}  # by hash
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def keep(self, content: bytes) -> str:
        key = hashlib.sha256(content).hexdigest()[:32]
        with self._lock:
            if key not in self.files:
                start = self._file.seek(0, os.SEEK_END)
                self.files[key] = partial(self._read, start, self._file.write(content))
        return key

    def _read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)
