"""A criterion's file, format 2: an SQLite table of named members. A change adds members, and rewrites none.

The members are `versions/NUMBER` as JSON, `files/HASH` as the user gave them, and `embeddings/DIGEST/NAME`.
"""

import sqlite3
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock

from ccicl.inspection.storage import format_1
from ccicl.inspection.storage.history import History, Version
from ccicl_core.errors import DataError
from ccicl_core.files import LOCK_MODE, replacing
from ccicl_core.formats import why_unreadable
from ccicl_core.vision.encoders.cache import as_bytes, from_bytes
from ccicl_core.vision.pictures import Embeddings

APPLICATION, FORMAT = int.from_bytes(b"ccir"), 2
_TABLE = "CREATE TABLE members (name TEXT PRIMARY KEY, checksum INTEGER, content BLOB)"
_DAMAGE = (sqlite3.DatabaseError, zipfile.BadZipFile, zlib.error, LookupError, ValueError, TypeError, EOFError)


def editing(file: Path) -> FileLock:
    """Hold it from reading the file until after writing it. A thread may take it again."""
    return FileLock(file.resolve().with_name(f".{file.resolve().name}.lock"), mode=LOCK_MODE, is_singleton=True)


def read_history(file: Path) -> History:
    if not file.is_file():
        raise DataError(f"{file}: there is no such file; `ccicl criterion fit` makes one")
    if format_1.is_one(file):
        with _named_damage(file):
            return format_1.migrated(file)
    with _opened(file) as database:
        count = len(_names(database, "versions/"))
        versions = [Version.model_validate_json(_get(database, f"versions/{n + 1}")) for n in range(max(count, 1))]
        files = {name[6:]: partial(_read_member, file.absolute(), name) for name in _names(database, "files/")}
        history = History(tuple(versions), files, embeddings := defaultdict[str, dict[str, Embeddings]](dict))
        for digest, entry in history.entries().items():
            if not files.keys() >= {*entry.hashes}:
                raise ValueError(f"it lacks the picture {entry.path}")
            for name in _names(database, f"embeddings/{digest}/"):
                embeddings[digest][name.rpartition("/")[2]] = from_bytes(_get(database, name))
    return history


def write_history(history: History, file: Path, *, anew: bool = False) -> None:
    """A kill or a power cut leaves the file as it was. Written `anew`, it has no trace of what the history lacks."""
    if file.exists() and not (anew or format_1.is_one(file)):
        with _opened(file) as database:
            return _add_missing(database, history, file)
    with replacing(file.resolve(), sync=True) as new, closing(sqlite3.connect(new.name)) as database:
        database.executescript(f"PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT}; {_TABLE}")
        _add_missing(database, history, file)


def _add_missing(database: sqlite3.Connection, history: History, file: Path) -> None:
    members: dict[str, Callable[[], bytes]] = {}
    for number, version in enumerate(history.versions, 1):
        members |= {f"files/{key}": history.files[key] for e in version.examples.values() if e for key in e.hashes}
        members[f"versions/{number}"] = version.model_dump_json().encode
    for digest in history.entries():
        for name, embeddings in history.embeddings.get(digest, {}).items():
            members[f"embeddings/{digest}/{name}"] = partial(as_bytes, embeddings)
    try:
        with database:
            for name in sorted(members.keys() - _names(database, "")):
                content = members[name]()
                database.execute("INSERT INTO members VALUES (?, ?, ?)", (name, zlib.crc32(content), content))
    except sqlite3.OperationalError as error:
        raise DataError(f"{file}: cannot be written, and stays as it was: {error}") from error


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    address = f"{file.absolute().as_uri()}?mode=rw"  # It then makes no new file.
    with _named_damage(file), closing(sqlite3.connect(address, timeout=600, uri=True)) as database:
        application, found = (
            database.execute(f"PRAGMA {key}").fetchone()[0] for key in ("application_id", "user_version")
        )
        if application == APPLICATION and found != FORMAT:
            raise DataError(f"{file}: this release reads formats 1 and {FORMAT}, not {found}; upgrade ccicl")
        # A stranger's file could hold views and triggers, which are code.
        if database.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL").fetchall() != [(_TABLE,)]:
            raise ValueError("it has other tables")
        yield database


@contextmanager
def _named_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DataError(f"{file}: {why_unreadable(error, 'not a criterion, or a damaged one')}") from error


def _names(database: sqlite3.Connection, start: str) -> list[str]:
    return [
        name
        for (name,) in database.execute("SELECT name FROM members WHERE name BETWEEN ? AND ?", (start, f"{start}~"))
    ]


def _get(database: sqlite3.Connection, name: str) -> bytes:
    found = database.execute("SELECT checksum, content FROM members WHERE name = ?", (name,)).fetchone()
    if not found or zlib.crc32(found[1]) != found[0]:
        raise ValueError(f"{name} is missing or spoilt")
    return bytes(found[1])


def _read_member(file: Path, name: str) -> bytes:
    if not file.exists():
        raise DataError(f"{file}: is gone, and with it the pictures of the examples")
    with _opened(file) as database:
        return _get(database, name)
