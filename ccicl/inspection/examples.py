"""The OK and reject examples."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ccicl.inspection.pictures import Encoded, Reader, find_files
from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped, joined
from data_prep.media.checks import group_of
from data_prep.problems import InputReport, abridged

Side = Literal["ok", "reject"]
SIDES: tuple[Side, Side] = ("ok", "reject")
MAX_EXAMPLES = 2000  # of each side


Found = Mapping[Side, Mapping[Path, str]]  # each file's kind


@dataclass(frozen=True, eq=False)
class Example:
    encoded: Encoded
    side: Side
    group: str  # Pictures of the same part share one.
    kind: str = ""

    @property
    def path(self) -> Path:
        return self.encoded.picture.path

    @property
    def digest(self) -> str:
        return self.encoded.picture.digest


def find_examples(folders: Mapping[Side, Sequence[Path]], limit: int = MAX_EXAMPLES) -> Found:
    for side, some in folders.items():
        if missing := [folder for folder in some if not folder.exists()]:
            raise DataError(f"{missing[0]}: there is no such folder (--{side})")
    found = {side: find_files(some, limit, f"--{side} examples") for side, some in folders.items()}
    for side, some in folders.items():
        for folder in filter(Path.is_dir, some):
            if not any(path.is_relative_to(folder) for path in found[side]):
                raise DataError(f"{folder}: is empty of images and videos, and --{side} needs at least one example")
    return {side: {path: _kind(path, folders[side]) for path in paths} for side, paths in found.items()}


def _kind(path: Path, given: Sequence[Path]) -> str:
    """Its sub-folder. Where several folders are given, each is a kind too."""
    folder = next((one for one in given if one in path.parents), None)
    if folder and path.parent != folder:
        return path.parent.relative_to(folder).as_posix()
    return folder.name if folder and len(given) > 1 else ""


def read_examples(files: Found, reader: Reader, pattern: re.Pattern[str] | None) -> tuple[list[Example], list[str]]:
    """One of each set of copies, and warnings of those that are left out because they cannot be read."""
    report, listed = InputReport(), [(side, path) for side in SIDES for path in files[side]]
    read = []
    for (side, _), outcome in reader.embedder.each(listed, lambda one: reader.read(one[1]), "Examples read"):
        if isinstance(outcome, DataError):
            report.warn(f"{outcome}; left out of the examples")
        else:
            read.append((side, outcome))
    ties = [(group_of(one.path, pattern, report.warn) or one.digest, one.digest) for _, (one, _, _) in read]
    examples = [
        Example(one, side, group, files[side][one.picture.path])
        for (side, one), group in zip(read, joined(ties), strict=True)
    ]

    copies = grouped(examples, lambda one: one.digest).values()
    if both := [(some[0].path, some[-1].path) for some in copies if some[0].side != some[-1].side]:
        cropped = ", once cropped" if reader.rendering.crop else ""
        lines = [
            f"{ok}: is reached through both, so the folders overlap"
            if ok.resolve() == reject.resolve()
            else f"{ok}: is also {reject}{cropped}"
            for ok, reject in both
        ]
        raise DataError("\n  - ".join(["an example cannot be in both --ok and --reject:", *abridged(lines)]))
    for side in SIDES:
        if files[side] and not any(one.side == side for one in examples):
            problem = f"{next(iter(files[side])).parent}: none of the --{side} examples can be used:"
            raise DataError("\n  - ".join([problem, *abridged(report.warnings)]))
    return [some[0] for some in copies], [f"Warning: {line}" for line in abridged(report.warnings)]
