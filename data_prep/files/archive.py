"""Unpacks an archive into the cache, once. A .tar.xz can be read only from its start, so no member is left inside."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

from filelock import FileLock

from ccicl_core.cache import cache_folder, file_state
from ccicl_core.errors import DataError
from ccicl_core.terminal import progress, say
from data_prep.problems import Warn

SUFFIXES = (".tar", ".tar.xz", ".txz", ".tar.gz", ".tgz", ".tar.bz2", ".zip")
MAX_GROWTH = 100  # times its own size, which an archive may unpack to
ALWAYS_ALLOWED_BYTES = 1_000_000_000
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, RuntimeError, OSError)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def unpacked(archive: Path, warn: Warn) -> Path:
    home = cache_folder("unpacked", file_state(archive))
    folder, partial, skipped = home / archive.name, home / "partial", home / "skipped.txt"
    with FileLock(home / ".lock"):
        if not folder.exists():
            say(f"Unpacking {archive} into {folder}")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                skipped.write_text("\n".join(_unpack(archive, partial)), errors="replace")
                partial.rename(folder)
            except _DAMAGE as error:
                cause = getattr(error, "strerror", None) or f"{error}. Is the download complete?"
                raise DataError(f"{archive}: cannot be unpacked: {cause}") from error
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    for name in skipped.read_text().splitlines():
        warn(f"{archive}: left out a link, or a path that leads outside the archive: {name}")
    return folder


def _unpack(archive: Path, folder: Path) -> Iterator[str]:
    """Writes plain files only, and only below `folder`. Yields the names of all others."""
    packed = archive.stat().st_size
    room = limit = max(ALWAYS_ALLOWED_BYTES, MAX_GROWTH * packed)
    with archive.open("rb") as file, progress("Unpacking, in bytes", packed) as advance:
        done = 0
        for name, size, content in _members(file, archive.suffix.lower() == ".zip"):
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


def _zip_name(member: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 without the flag that says so."""
    try:
        return member.filename if member.flag_bits & 0x800 else member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def _members(file: IO[bytes], zipped: bool) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    if zipped:
        with zipfile.ZipFile(file) as zip_file:
            yield from (
                (_zip_name(one), one.file_size, zip_file.open(one)) for one in zip_file.infolist() if not one.is_dir()
            )
    else:
        with tarfile.open(fileobj=file) as tar:
            yield from (
                (one.name, one.size, tar.extractfile(one) if one.isfile() else None) for one in tar if not one.isdir()
            )
            # tarfile takes a cut between two members for the end, but a whole archive ends in a block of zeros.
            tar.fileobj.seek(tar.offset)
            if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("it ends too early")
