"""Unpacks an archive into the cache, once. A .tar.xz can be read only from its start, so no member is left inside."""

import json
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import IO

from filelock import FileLock

from ccicl_core.cache import cache_folder, file_state, folder_hash, keep, recall, short_hash
from ccicl_core.errors import DataError
from ccicl_core.terminal import progress, say
from data_prep.files.text import EAST_ASIAN, encoding_of
from data_prep.problems import InputReport

SUFFIXES = (".tar", ".tar.xz", ".txz", ".tar.gz", ".tgz", ".tar.bz2", ".zip")
MAX_GROWTH = 100  # times its own size, which an archive may unpack to
ALWAYS_ALLOWED_BYTES = 1_000_000_000
_ZIP_ENCODINGS = ("cp850", "cp866", *EAST_ASIAN)  # Windows zips with the code pages of DOS.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError, OSError)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def unpacked(archive: Path, report: InputReport) -> Path:
    encoding = _encoding_of_names(archive, report)
    home = cache_folder("unpacked", file_state(archive) + ("" if encoding == "utf_8" else f"-{short_hash(encoding)}"))
    folder, partial, record = home / archive.name, home / "partial", home / "record"
    with FileLock(home / ".lock"):
        digest, *skipped = json.loads(recall(record) or "[null]")
        if not (folder.exists() and digest == folder_hash(folder)):
            say(f"Unpacking {archive} into {folder}")
            shutil.rmtree(folder, ignore_errors=True)
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                skipped = list(_unpack(archive, partial, encoding))
                keep(record, json.dumps([folder_hash(partial), *skipped]).encode())
                partial.rename(folder)
            except _DAMAGE as error:
                cause = getattr(error, "strerror", None) or f"{error}. Is the download complete?"
                raise DataError(f"{archive}: cannot be unpacked: {cause}") from error
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    for name in skipped:
        report.warn(f"{archive}: left out a link, or a path that leads outside the archive: {name}")
    return folder


def _unpack(archive: Path, folder: Path, encoding: str) -> Iterator[str]:
    """Writes plain files only, and only below `folder`. Yields the names of all others."""
    packed = archive.stat().st_size
    room = limit = max(ALWAYS_ALLOWED_BYTES, MAX_GROWTH * packed)
    with archive.open("rb") as file, progress("Bytes unpacked", packed) as advance:
        done = 0
        for name, size, content in _members(file, archive.suffix.lower() == ".zip", encoding):
            path = PureWindowsPath(name)
            if content is None or path.anchor or ".." in path.parts:
                yield name
                continue
            if (room := room - size) < 0:
                raise DataError(f"{archive}: unpacks to over the limit of {limit:,} bytes")
            target = folder.joinpath(*path.parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as copy:
                shutil.copyfileobj(content, copy)
            advance(file.tell() - done)
            done = file.tell()


def _encoding_of_names(archive: Path, report: InputReport) -> str:
    """Of those that a zip does not flag as UTF-8. macOS writes UTF-8 without the flag."""
    if archive.suffix.lower() != ".zip":
        return report.encoding or "utf_8"
    names = []
    with suppress(*_DAMAGE), zipfile.ZipFile(archive) as packed:  # Unpacking it will tell what is wrong.
        names = [member.filename.encode("cp437") for member in packed.infolist() if not member.flag_bits & 0x800]
    return encoding_of(b"\n".join(names), f"{archive}, its file names", report, _ZIP_ENCODINGS)


def _members(file: IO[bytes], zipped: bool, encoding: str) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    if zipped:
        with zipfile.ZipFile(file, metadata_encoding=encoding) as zip_file:
            yield from (
                (member.filename, member.file_size, zip_file.open(member))
                for member in zip_file.infolist()
                if not member.is_dir()
            )
    else:
        with tarfile.open(fileobj=file, encoding=encoding) as tar:
            yield from (
                (member.name, member.size, tar.extractfile(member) if member.isfile() else None)
                for member in tar
                if not member.isdir()
            )
            # tarfile takes a cut between two members for the end, but a whole archive ends in a block of zeros.
            tar.fileobj.seek(tar.offset)
            if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("it ends too early")
