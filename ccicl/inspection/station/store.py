"""The station's verdicts, with their pictures and what people said of single parts."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any

from ccicl.inspection.station.database import Database
from ccicl.inspection.station.errors import ConflictError, MissingError
from ccicl.inspection.station.search import AMONG, Mark, Search, Taught, is_waiting

Stored = dict[str, Any]  # a verdict's fields, with its id, picture, digest, criterion's name and mark
_OLDEST_SPARE = """SELECT rowid FROM pictures WHERE picture != ? AND NOT EXISTS
    (SELECT 1 FROM lookup WHERE picture = pictures.picture AND is_flagged = 1 AND mark IS NULL)
    ORDER BY rowid LIMIT 1"""
_SET_MARKS = f"UPDATE lookup SET mark = ? WHERE id {AMONG}"


class Store(Database):
    def __init__(self, file: Path, max_bytes: float) -> None:
        super().__init__(file)
        self._max_bytes = max_bytes

    def add(self, content: bytes, verdicts: Mapping[str, Stored], watched: tuple[Path, str] | None = None) -> list[int]:
        """One part, by each criterion's name. Past the limit, the oldest pictures that wait for nobody make room."""
        picture, numbers = hashlib.sha256(content).hexdigest()[:24], []
        with self.writing() as db:
            db.execute("REPLACE INTO pictures VALUES (?, ?)", (picture, content))
            for name, fields in verdicts.items():
                text = json.dumps(fields, ensure_ascii=False)
                values = picture, name, fields["time"][:10], fields["verdict"], fields["review"], text
                numbers.append(
                    db.execute("INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid or 0
                )
            if watched:
                db.execute("REPLACE INTO watched VALUES (?, ?)", (os.fsencode(watched[0]), watched[1]))
            freed = 0  # Twice what came in, so that a lower limit is reached without one verdict waiting for it.
            while self.is_full and freed <= 2 * len(content) and (oldest := self.value(_OLDEST_SPARE, picture)):
                freed += 4096 + self.value("SELECT length(content) FROM pictures WHERE rowid = ?", oldest)
                db.execute("DELETE FROM pictures WHERE rowid = ?", (oldest,))
        return numbers

    @property
    def is_full(self) -> bool:
        pages, free, size = (self.value(f"PRAGMA {name}") for name in ("page_count", "freelist_count", "page_size"))
        return bool((pages - free) * size > self._max_bytes)

    def watched(self) -> dict[Path, str]:
        return {Path(os.fsdecode(path)): signature for path, signature in self.rows("SELECT * FROM watched")}

    def content(self, picture: str) -> bytes:
        if not (found := self.value("SELECT content FROM pictures WHERE picture = ?", picture)):
            raise MissingError("the store has no such picture, or no longer")
        return bytes(found)

    def get(self, number: int, taught: Taught) -> Stored:
        return self._one(taught, "id = ?", number)

    def of_picture(self, picture: str, name: str, taught: Taught) -> Stored:
        return self._one(taught, "picture = ? AND name = ? ORDER BY id DESC LIMIT 1", picture, name)

    def find(self, search: Search, taught: Taught, *, oldest_first: bool = False, after: int = 0) -> list[Stored]:
        sql, values = search.as_sql(taught)
        order = f"ORDER BY id {'' if oldest_first else 'DESC'} LIMIT ?"
        return self._verdicts(taught, f"{sql} AND id > ? {order}", *values, after, search.limit)

    def waiting(self, taught: Taught, reason: str | None = None) -> list[int]:
        sql, *values = is_waiting(taught)
        alike = " AND (SELECT review FROM verdicts WHERE id = lookup.id) = ?" if reason else ""
        query = f"SELECT id FROM lookup INDEXED BY unmarked WHERE {sql}{alike}"
        return sorted(number for (number,) in self.rows(query, *values, *filter(None, [reason])))

    def counts_today(self, name: str) -> dict[str, int]:
        query = """SELECT total(verdict = 'ok'), total(verdict = 'reject'), total(review != '')
            FROM verdicts WHERE day = ? AND name = ?"""
        (counts,) = self.rows(query, date.today().isoformat(), name)
        return dict(zip(("ok", "reject", "review"), map(int, counts), strict=True))

    def review_of(self, number: int) -> dict[str, int]:
        """The one that marked this verdict: its number, and how many parts it marked."""
        query = """SELECT reviews.id, json_array_length(verdicts) FROM reviews, json_each(verdicts)
            WHERE undone IS NULL AND value = ? ORDER BY reviews.id DESC LIMIT 1"""
        return dict(zip(("review", "parts"), self.rows(query, number)[0], strict=True))

    def mark(self, numbers: Sequence[int], mark: Mark, who: str) -> None:
        with self.writing() as db:
            query = f"SELECT mark FROM lookup WHERE id {AMONG} AND mark NOT NULL"
            if earlier := self.value(query, listed := json.dumps(numbers)):
                raise ConflictError(f"someone has marked this part {earlier}; undo that first")
            db.execute(_SET_MARKS, (mark, listed))
            values = datetime.now().astimezone().isoformat("T", "seconds"), who, mark, listed
            db.execute("INSERT INTO reviews VALUES (NULL, ?, ?, ?, ?, NULL)", values)

    def unmark(self, review: int, who: str) -> None:
        with self.writing() as db:
            if not (listed := self.value("SELECT verdicts FROM reviews WHERE id = ? AND undone IS NULL", review)):
                raise MissingError("this correction is undone already")
            db.execute(_SET_MARKS, (None, listed))
            undone = f"by {who}, {datetime.now():%Y-%m-%d %H:%M}"
            db.execute("UPDATE reviews SET undone = ? WHERE id = ?", (undone, review))

    def reviews(self, count: int) -> list[dict[str, Any]]:
        """The newest first, each with its first verdict."""
        names = "review", "time", "who", "mark", "undone", "parts", "id", "name", "path", "verdict"
        query = """SELECT reviews.id, time, who, reviews.mark, undone, json_array_length(verdicts), lookup.id, name,
            path, verdict FROM reviews JOIN lookup ON lookup.id = json_extract(verdicts, '$[0]')
            ORDER BY 1 DESC LIMIT ?"""
        return [dict(zip(names, row, strict=True)) for row in self.rows(query, count)]

    def digest_of(self, picture: str, name: str) -> str | None:
        found: str | None = self.value("SELECT digest FROM lookup WHERE picture = ? AND name = ?", picture, name)
        return found

    def set_digest(self, picture: str, name: str, digest: str) -> None:
        """Format 1 did not keep the digests of the pixels, by which a verdict is known to have been taught."""
        with self.writing() as db:
            db.execute("UPDATE lookup SET digest = ? WHERE picture = ? AND name = ?", (digest, picture, name))

    def marks_of_format_1(self) -> list[tuple[str, str, Mark]]:
        query = """SELECT picture, name, reviews.mark FROM reviews
            JOIN lookup ON lookup.id = json_extract(verdicts, '$[0]') WHERE time = '' AND undone IS NULL"""
        return self.rows(query)

    def leave_mark_to_criterion(self, picture: str, name: str, digest: str) -> None:
        with self.writing() as db:
            own = "picture = ? AND name = ?"
            first = "json_extract(verdicts, '$[0]')"
            db.execute(f"DELETE FROM reviews WHERE {first} IN (SELECT id FROM lookup WHERE {own})", (picture, name))
            db.execute(f"UPDATE lookup SET digest = ?, mark = NULL WHERE {own}", (digest, picture, name))

    def _one(self, taught: Taught, where: str, *values: object) -> Stored:
        if not (found := self._verdicts(taught, where, *values)):
            raise MissingError("the store has no such verdict")
        return found[0]

    def _verdicts(self, taught: Taught, where: str, *values: object) -> list[Stored]:
        query = f"""SELECT id, picture, name, digest, mark, (SELECT fields FROM verdicts WHERE id = lookup.id),
            EXISTS (SELECT 1 FROM pictures WHERE picture = lookup.picture) FROM lookup WHERE {where}"""
        return [
            {"fields": {}, "regions": [], **json.loads(fields)}
            | {"id": number, "picture": picture, "has_picture": bool(is_kept), "name": name, "digest": digest}
            | {"mark": mark or taught.get(name, {}).get(digest), "is_taught": digest in taught.get(name, {})}
            for number, picture, name, digest, mark, fields, is_kept in self.rows(query, *values)
        ]
