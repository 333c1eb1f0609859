"""A criterion's file: a zip of its versions as JSON, and of its examples' pictures and codes. Nothing in it is code."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated

import numpy as np
from filelock import FileLock
from pydantic import Field

from ccicl.inspection.examples import Example, Side
from ccicl.inspection.methods.settings import Settings
from ccicl.inspection.methods.threshold import Threshold
from ccicl.inspection.pictures import Box, Encoded, Picture, thumbnail
from ccicl_core.errors import DataError
from ccicl_core.files import replacing
from ccicl_core.formats import Frozen, known_format, why_unreadable
from ccicl_core.terminal import printable
from ccicl_core.vision.embedder import Embedder

FORMAT, RECORD = 1, "criterion.json"
MAX_BYTES, MOST_PACKING = 8_000_000_000, 100  # unpacked; and against the file's size
Members = Mapping[str, bytes | memoryview]


class Entry(Frozen):
    path: str  # where it came from
    side: Side
    group: str
    kind: str
    region: Box
    frames: int = Field(ge=1, le=64)


class Version(Frozen):
    time: datetime = Field(default_factory=lambda: datetime.now().astimezone())
    change: str
    settings: Settings
    threshold: Threshold
    notes: tuple[str, ...]
    examples: dict[str, Entry | None] = {}  # by digest: those that differ from the version before. None is a removal.


class Record(Frozen):
    format: Annotated[int, known_format(FORMAT)] = FORMAT
    versions: tuple[Version, ...] = Field(min_length=1)


@dataclass(frozen=True)
class History:
    versions: tuple[Version, ...] = ()  # Their numbers count from 1.
    members: Members = field(default_factory=dict, repr=False)  # the other files in the zip

    @classmethod
    def read(cls, file: Path) -> "History":
        if not file.is_file():
            raise DataError(f"{file}: there is no such file; `ccicl criterion fit` makes one")
        with damage_of(file), zipfile.ZipFile(file) as archive:
            if sum(one.file_size for one in archive.infolist()) > min(MAX_BYTES, MOST_PACKING * file.stat().st_size):
                raise ValueError(f"it unpacks to over {MAX_BYTES:,} bytes, or over {MOST_PACKING} times its size")
            versions = Record.model_validate_json(archive.read(RECORD)).versions
            return cls(versions, {name: archive.read(name) for name in archive.namelist() if name != RECORD})

    def write(self, file: Path) -> None:
        """Hold `editing(file)` from the reading of the file until after this."""
        with replacing(file.resolve(), sync=True) as stream, zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(RECORD, Record(versions=self.versions).model_dump_json(indent=1))
            for name, content in self.members.items():
                archive.writestr(name, content)

    def entries(self, number: int | None = None) -> dict[str, Entry]:
        """By default, those of the newest version."""
        replayed = {digest: one for version in self.versions[:number] for digest, one in version.examples.items()}
        return {digest: one for digest, one in replayed.items() if one}

    def frame(self, digest: str) -> bytes:
        """The picture of an example of any version. It is empty if there was none."""
        return bytes(self.members.get(_frame_name(digest, 0), b""))

    def examples(self, embedder: Embedder) -> list[Example]:
        """They are encoded again only if this release's encoder is not the one that saved them."""

        def example(named: tuple[str, Entry]) -> Example:
            digest, entry = named
            frames = [bytes(self.members[_frame_name(digest, place)]) for place in range(entry.frames)]
            saved = self.members.get(_codes_name(digest, embedder))
            codes = np.frombuffer(saved, np.int8) if saved else embedder.codes(frames, entry.path)
            picture = Picture(Path(entry.path), digest, thumbnail(frames), entry.region)
            encoded = Encoded(picture, frames, codes.reshape(embedder.encoder.shape))
            return Example(encoded, entry.side, entry.group, entry.kind)

        return list(map(example, self.entries().items()))

    def with_examples(self, version: Version, examples: Sequence[Example], embedder: Embedder) -> "History":
        entries, members = {}, dict[str, bytes | memoryview]()
        for one in examples:
            (picture, frames, codes), group, kind = one.encoded, printable(one.group), printable(one.kind)
            path, count = printable(str(picture.path)), len(frames)
            entries[one.digest] = Entry(
                path=path, side=one.side, group=group, kind=kind, region=picture.region, frames=count
            )
            members |= {_frame_name(one.digest, place): frame for place, frame in enumerate(frames)}
            members[_codes_name(one.digest, embedder)] = codes.ravel().data
        return self._then(version, entries, members)

    def restored(self, number: int) -> "History":
        if not 1 <= number <= len(self.versions):
            raise DataError(f"there is no version {number}; they run from 1 to {len(self.versions)}")
        fields = self.versions[number - 1].model_dump(exclude={"time"}) | {"change": f"restored version {number}"}
        return self._then(Version(**fields), self.entries(number), {})

    def onto(self, saved: "History", file: Path) -> "History":
        """What to save in the place of `saved`, so that no version is lost. Another fit becomes its next version."""
        if self.versions[: len(saved.versions)] == saved.versions:
            return self
        if self.versions[0] == saved.versions[0]:
            raise DataError(f"{file}: has changed since it was loaded, so it stays; load it again")
        return saved._then(self.versions[-1], self.entries(), self.members)

    def _then(self, version: Version, entries: Mapping[str, Entry], members: Members) -> "History":
        before = self.entries()
        changes = {key: entries.get(key) for key in {**before, **entries} if entries.get(key) != before.get(key)}
        return History((*self.versions, version.model_copy(update={"examples": changes})), {**members, **self.members})


def editing(file: Path) -> FileLock:
    """Others who would change the file wait for this lock."""
    file = file.resolve()
    return FileLock(file.with_name(f".{file.name}.lock"))


@contextmanager
def damage_of(file: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, RuntimeError, EOFError, OSError) as error:
        raise DataError(f"{file}: {why_unreadable(error, 'not a criterion, or a damaged one')}") from error


def _frame_name(digest: str, place: int) -> str:
    return f"pictures/{digest}-{place}.jpg"


def _codes_name(digest: str, embedder: Embedder) -> str:
    return f"codes/{embedder.encoder.space}/{digest}"
