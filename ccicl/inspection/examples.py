"""The OK and reject examples."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ccicl.inspection.pictures import Picture, Reader, find_files
from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped, joined
from ccicl_core.vision.embedder import Codes
from data_prep.building.summary import print_warnings
from data_prep.media.checks import group_of
from data_prep.problems import InputReport, abridged

Side = Literal["ok", "reject"]
SIDES: tuple[Side, Side] = ("ok", "reject")
MAX_EXAMPLES = 2000  # of each side


@dataclass(frozen=True)
class Example:
    picture: Picture
    codes: Codes
    side: Side
    group: str


def find_examples(folders: Mapping[Side, Sequence[Path]]) -> dict[Side, list[Path]]:
    if not folders["ok"]:
        raise DataError("--ok needs a folder of examples")
    for side, some in folders.items():
        if missing := [folder for folder in some if not folder.exists()]:
            raise DataError(f"{missing[0]}: there is no such folder (--{side})")
    found = {side: find_files(some, MAX_EXAMPLES, f"--{side} examples") for side, some in folders.items()}
    for side, some in folders.items():
        for folder in filter(Path.is_dir, some):
            if not any(path.is_relative_to(folder) for path in found[side]):
                raise DataError(f"{folder}: is empty of images and videos, and --{side} needs at least one example")
    return found


def read_examples(
    files: Mapping[Side, Sequence[Path]], reader: Reader, pattern: re.Pattern[str] | None
) -> list[Example]:
    """One of each set of copies. Those that cannot be read are left out, with a warning."""
    report, listed = InputReport(), [(side, path) for side in SIDES for path in files[side]]
    read = []
    for (side, _), outcome in reader.embedder.each(listed, lambda one: reader.read(one[1]), "Reading the examples"):
        if isinstance(outcome, DataError):
            report.warn(f"{outcome}; left out of the examples")
        else:
            read.append((side, *outcome))
    ties = [(group_of(one.path, pattern, report.warn) or one.digest, one.digest) for _, one, _ in read]
    examples = [Example(one, codes, side, group) for (side, one, codes), group in zip(read, joined(ties), strict=True)]
    print_warnings(report.warnings, "Warnings:")

    copies = grouped(examples, lambda one: one.picture.digest).values()
    if both := [(some[0].picture.path, some[-1].picture.path) for some in copies if some[0].side != some[-1].side]:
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
            raise DataError(
                f"{files[side][0].parent}: none of the --{side} examples can be used; see the warnings above"
            )
    return [some[0] for some in copies]
