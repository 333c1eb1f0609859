"""`--sort`: copies each judged picture into ok/, reject/ or review/. It replaces and deletes nothing."""

import filecmp
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ccicl.inspection.verdicts import Verdict, check_writable
from ccicl_core.cache import file_hash
from ccicl_core.errors import DataError
from ccicl_core.files import replacing
from ccicl_core.terminal import progress
from data_prep.building.summary import print_warnings
from eval_client.api import AnyPath

NAMES = ("ok", "reject", "review")


@dataclass(frozen=True)
class Trays:
    folders: dict[str, Path]  # Without --sort there are none.

    @classmethod
    def checked(cls, folder: AnyPath | None, examples: Sequence[Path]) -> "Trays":
        trays = cls({} if folder is None else {name: Path(folder, name) for name in NAMES})
        for tray in trays.folders.values():
            check_writable(tray / "picture", "--sort")
            if any(trays.holds(one) or tray.resolve().is_relative_to(one.resolve()) for one in examples):
                raise DataError(f"{folder}: the copies would become examples; choose another --sort")
        return trays

    def holds(self, path: Path) -> bool:
        return any(path.resolve().is_relative_to(tray.resolve()) for tray in self.folders.values())

    def fill(self, verdicts: Sequence[Verdict]) -> None:
        if not (self.folders and verdicts):
            return
        for tray in self.folders.values():
            tray.mkdir(parents=True, exist_ok=True)
        stale = []
        with progress("Pictures sorted", len(verdicts)) as advance:
            for one in verdicts:
                wanted = "review" if one.review else one.verdict
                places = {name: _place(one.path, tray) for name, tray in self.folders.items()}
                if not (copy := places.pop(wanted)).exists():
                    with one.path.open("rb") as source, replacing(copy) as target:
                        shutil.copyfileobj(source, target)
                stale += [f"{other}: now belongs in {wanted}/" for other in places.values() if other.exists()]
                advance(1)
        print_warnings(stale, "Warning: these copies from an earlier sorting were left where they are:")


def _place(picture: Path, tray: Path) -> Path:
    """Its name gets a hash if another picture has it."""
    plain = tray / picture.name
    is_taken = plain.exists() and not filecmp.cmp(picture, plain, shallow=False)
    return plain.with_stem(f"{plain.stem}-{file_hash(picture)[:8]}") if is_taken else plain
