"""The station's verdicts, with their pictures and people's marks, in one SQLite file."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from ccicl_core.errors import DataError
from ccicl_core.vision.pictures import Side

APPLICATION, FORMAT = int.from_bytes(b"ccic"), 1
_TABLES = f"""
BEGIN;
CREATE TABLE pictures (picture TEXT PRIMARY KEY, content BLOB);
CREATE TABLE verdicts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, picture TEXT, name TEXT, day TEXT, verdict TEXT, review TEXT, fields TEXT
);
CREATE TABLE marks (picture TEXT, name TEXT, mark TEXT, was TEXT, PRIMARY KEY (picture, name));
CREATE INDEX by_picture ON verdicts (picture);
CREATE INDEX by_day ON verdicts (day, name, verdict, review);
CREATE INDEX for_review ON verdicts (picture, name) WHERE review != '';
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_MARKED = "SELECT id, picture, name, mark, fields FROM verdicts LEFT JOIN marks USING (picture, name)"
_SERVED = "name IN (SELECT value FROM json_each(?))"
_WAITING = f"""SELECT max(id) FROM verdicts LEFT JOIN marks USING (picture, name)
    WHERE review != '' AND mark IS NULL AND {_SERVED} GROUP BY picture, name"""
Stored = dict[str, Any]  # a verdict's fields, and its id, picture, criterion's name and mark


class Store:
    def __init__(self, file: Path, max_bytes: float) -> None:
        self._max_bytes, self._lock = max_bytes, threading.RLock()
        try:
            self._db = sqlite3.connect(file, timeout=30, check_same_thread=False)
            if not self._value("SELECT count(*) FROM sqlite_master"):
                self._db.executescript(f"PRAGMA journal_mode = WAL; {_TABLES}")
        except sqlite3.Error as error:
            raise DataError(f"{file}: cannot be the station's store: {error}; choose another --store") from error
        if self._value("PRAGMA application_id") != APPLICATION:
            raise DataError(f"{file}: is another program's database, so it stays; choose another --store")
        if (found := self._value("PRAGMA user_version")) != FORMAT:
            raise DataError(f"{file}: this release reads format {FORMAT}, not {found}; upgrade ccicl")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def add(self, picture: str, content: bytes, name: str, fields: dict[str, Any]) -> Stored:
        """It is on the disk when this returns. Past the size limit, the oldest verdicts make room."""
        with self._lock, self._db:
            self._db.execute("INSERT OR IGNORE INTO pictures VALUES (?, ?)", (picture, content))
            values = picture, name, fields["time"][:10], fields["verdict"], fields["review"], json.dumps(fields)
            number = self._db.execute("INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid
            while self._size() > self._max_bytes and (oldest := self._value("SELECT min(id) FROM verdicts")) != number:
                self._forget(oldest)
            return self._verdicts("id = ?", number)[0]

    def content(self, picture: str) -> bytes | None:
        found: bytes | None = self._value("SELECT content FROM pictures WHERE picture = ?", picture)
        return found

    def of_picture(self, picture: str) -> dict[str, Stored]:
        """The newest under each criterion."""
        return {verdict["name"]: verdict for verdict in self._verdicts("picture = ? ORDER BY id", picture)}

    def recent(self, names: Sequence[str], count: int) -> list[str]:
        """Pictures, the newest first."""
        query = f"SELECT picture FROM verdicts WHERE {_SERVED} ORDER BY id DESC LIMIT ?"
        return list(dict.fromkeys(picture for (picture,) in self._all(query, json.dumps(names), count * len(names))))[
            :count
        ]

    def waiting(self, names: Sequence[str], count: int) -> tuple[list[Stored], int]:
        """The oldest of those that wait for review, and how many do."""
        oldest = self._verdicts(f"id IN ({_WAITING}) ORDER BY id LIMIT ?", json.dumps(names), count)
        return oldest, self._value(f"SELECT count(*) FROM ({_WAITING})", json.dumps(names))

    def counts_today(self, name: str) -> dict[str, int]:
        query = """SELECT total(verdict = 'ok'), total(verdict = 'reject'), total(review != '')
            FROM verdicts WHERE day = ? AND name = ?"""
        (counts,) = self._all(query, date.today().isoformat(), name)
        return dict(zip(("ok", "reject", "review"), map(int, counts), strict=True))

    def pages(self) -> Iterator[list[Stored]]:
        """All verdicts, a thousand at a time."""
        last = 0
        while page := self._verdicts("id > ? ORDER BY id LIMIT 1000", last):
            yield page
            last = page[-1]["id"]

    def mark(self, picture: str, name: str, mark: Side, was: Side | None) -> None:
        """`was` is its label as an example before, if it was one."""
        with self._lock, self._db:
            self._db.execute("INSERT INTO marks VALUES (?, ?, ?, ?)", (picture, name, mark, was))

    def label_before_mark(self, picture: str, name: str) -> Side | None:
        found: Side | None = self._value("SELECT was FROM marks WHERE picture = ? AND name = ?", picture, name)
        return found

    def unmark(self, picture: str, name: str) -> None:
        with self._lock, self._db:
            self._db.execute("DELETE FROM marks WHERE picture = ? AND name = ?", (picture, name))

    def _forget(self, number: int) -> None:
        picture = self._value("SELECT picture FROM verdicts WHERE id = ?", number)
        self._db.execute("DELETE FROM verdicts WHERE id = ?", (number,))
        if not self._value("SELECT count(*) FROM verdicts WHERE picture = ?", picture):
            self._db.execute("DELETE FROM pictures WHERE picture = ?", (picture,))
            self._db.execute("DELETE FROM marks WHERE picture = ?", (picture,))

    def _size(self) -> int:
        pages, free, size = (self._value(f"PRAGMA {name}") for name in ("page_count", "freelist_count", "page_size"))
        return int((pages - free) * size)

    def _verdicts(self, where: str, *values: object) -> list[Stored]:
        return [
            {**json.loads(fields), "id": number, "picture": picture, "name": name, "mark": mark}
            for number, picture, name, mark, fields in self._all(f"{_MARKED} WHERE {where}", *values)
        ]

    def _all(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(query, values).fetchall()

    def _value(self, query: str, *values: object) -> Any:
        return next((row[0] for row in self._all(query, *values)), None)
