"""The store's SQLite file: opens it, brings it up to date, and notices when it can no longer be trusted."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ccicl.inspection.station.errors import StoreError
from ccicl_core.errors import DataError
from ccicl_core.terminal import say

APPLICATION, FORMAT = int.from_bytes(b"ccic"), 2


class Database:
    """It has no write-ahead log, so the one file holds every verdict that was acknowledged, wherever it is moved."""

    def __init__(self, file: Path) -> None:
        self.file, self._lock, self._failed = file, threading.RLock(), False
        try:
            self._db = sqlite3.connect(file, timeout=30, check_same_thread=False)
            self._update()
        except sqlite3.Error as error:
            raise DataError(f"{file}: cannot be the station's store: {error}; choose another --store") from error
        self._identity = file.stat()

    def _update(self) -> None:
        if self._first("SELECT count(*) FROM sqlite_master") and self._first("PRAGMA application_id") != APPLICATION:
            raise DataError(f"{self.file}: is another program's database, so it stays; choose another --store")
        if (found := self._first("PRAGMA user_version")) > FORMAT:
            raise DataError(f"{self.file}: this release reads formats up to {FORMAT}, not {found}; upgrade ccicl")
        if 0 < found < FORMAT:
            say(f"Bringing {self.file} up to format {FORMAT}")
        self._db.execute("PRAGMA journal_mode = DELETE")
        for number in range(found + 1, FORMAT + 1):
            script = Path(__file__).with_name(f"format-{number}.sql").read_text()
            self._db.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")

    def _first(self, query: str) -> Any:
        return self._db.execute(query).fetchone()[0]

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on the disk at the end."""
        with self._lock:
            try:
                self._check_place()
                with self._named_errors(), self._db:
                    yield self._db
                self._failed = False
            except StoreError:
                self._failed = True
                raise

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._named_errors():
            return self._db.execute(query, values).fetchall()

    def value(self, query: str, *values: object) -> Any:
        return next((row[0] for row in self.rows(query, *values)), None)

    def check(self) -> None:
        """Raises unless a verdict could be stored. After a failure it tries a picture's worth, to notice a recovery."""
        self._check_place()
        if self._failed:
            with self.writing() as db:
                db.execute("INSERT OR REPLACE INTO pictures VALUES ('', zeroblob(2000000))")
                db.execute("DELETE FROM pictures WHERE picture = ''")

    def _check_place(self) -> None:
        if not (self.file.exists() and os.path.samestat(self.file.stat(), self._identity)):
            raise StoreError(f"{self.file}: was moved or removed, so no verdict can be stored; start the station again")

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StoreError(f"{self.file}: {error}") from error
