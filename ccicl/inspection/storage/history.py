"""A criterion's versions. Each records its settings, its threshold, and the examples that it changed."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import Field

from ccicl.inspection.settings import Settings
from ccicl.inspection.verdicts import Threshold
from ccicl_core.errors import DataError
from ccicl_core.formats import Frozen
from ccicl_core.vision.pictures import Box, Embeddings, Side


class Entry(Frozen):
    """An example, without its pixels."""

    path: str  # where it came from, with no more of the folders than `discreet` leaves
    side: Side
    group: str
    kind: str
    crop: Box
    files: tuple[str, ...] = Field(min_length=1, max_length=64)  # their hashes: the original, or a small copy's frames
    mask: str | None = None  # the hash of a PNG of the whole picture, in which the defect is white
    whole: tuple[int, int] | None = None
    is_small_copy: bool = False  # Format 1 kept no originals.

    @property
    def hashes(self) -> list[str]:
        return [*self.files, *filter(None, [self.mask])]


class Calibration(Frozen):
    fingerprint: str  # of the method that it holds for
    threshold: Threshold
    notes: tuple[str, ...]
    mistakes: tuple[str, ...] = ()  # the digests of the examples that the others judged wrongly


class Version(Frozen):
    time: datetime = Field(default_factory=lambda: datetime.now().astimezone())
    change: str
    who: str = ""  # made it, at a station
    settings: Settings
    calibration: Calibration
    examples: dict[str, Entry | None] = {}  # by digest: those that differ from the version before. None is a removal.


@dataclass(frozen=True)
class History:
    versions: tuple[Version, ...] = ()  # Their numbers count from 1.
    files: Mapping[str, Callable[[], bytes]] = field(default_factory=dict, repr=False)  # by hash. They stay on disk.
    embeddings: Mapping[str, dict[str, Embeddings]] = field(default_factory=dict, repr=False)  # by digest and name
    sources: Mapping[str, Path] = field(default_factory=dict, repr=False)  # by digest: the paths as given, never saved

    def entries(self, number: int | None = None) -> dict[str, Entry]:
        """By default, those of the newest version."""
        replayed = {digest: entry for version in self.versions[:number] for digest, entry in version.examples.items()}
        return {digest: entry for digest, entry in replayed.items() if entry}

    def then(self, version: Version, entries: Mapping[str, Entry]) -> Self:
        before = self.entries()
        changes = {key: entries.get(key) for key in {**before, **entries} if entries.get(key) != before.get(key)}
        return replace(self, versions=(*self.versions, version.model_copy(update={"examples": changes})))

    def restored(self, number: int) -> Self:
        if not 1 <= number <= len(self.versions):
            raise DataError(f"there is no version {number}; they run from 1 to {len(self.versions)}")
        old = self.versions[number - 1]
        version = Version(change=f"restored version {number}", settings=old.settings, calibration=old.calibration)
        return self.then(version, self.entries(number))

    def without(self, digests: Collection[str]) -> Self:
        """As if these had never been examples. The versions that had one lose their threshold, which is set again."""
        versions = []
        for number, version in enumerate(self.versions, 1):
            changes: dict[str, object] = {"examples": {k: v for k, v in version.examples.items() if k not in digests}}
            if self.entries(number).keys() & digests:
                changes["calibration"] = Calibration(fingerprint="", threshold=version.calibration.threshold, notes=())
            versions.append(version.model_copy(update=changes))
        return replace(self, versions=tuple(versions))

    def onto(self, saved: Self, file: Path) -> Self:
        """What to save in the place of `saved`, so that no version is lost. Another fit becomes its next version."""
        if self.versions[: len(saved.versions)] == saved.versions:
            return self
        if self.versions[0].time == saved.versions[0].time:
            raise DataError(f"{file}: has changed since it was loaded, so it stays; load it again")
        both = replace(saved, files={**self.files, **saved.files}, embeddings=self.embeddings, sources=self.sources)
        return both.then(self.versions[-1], self.entries())
