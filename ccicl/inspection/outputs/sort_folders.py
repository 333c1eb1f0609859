"""`--sort`: copies each judged picture into ok/, reject/ or review/. It replaces and deletes nothing."""

import filecmp
import shutil
from collections.abc import Sequence
from pathlib import Path

from ccicl.inspection.verdicts import Verdict
from ccicl_core.cache import file_hash
from ccicl_core.errors import DataError
from ccicl_core.files import check_writable, replacing
from ccicl_core.terminal import progress
from data_prep.building.summary import print_warnings
from eval_client.api import AnyPath

NAMES = ("ok", "reject", "review")


class SortFolders:
    def __init__(self, parent: AnyPath | None, examples: Sequence[Path]) -> None:
        """Without a parent there are none."""
        self._folders = {} if parent is None else {name: Path(parent, name) for name in NAMES}
        for folder in self._folders.values():
            check_writable(folder / "picture", "--sort")
            if any(self.holds(path) or folder.resolve().is_relative_to(path.resolve()) for path in examples):
                raise DataError(f"{parent}: the copies would become examples; choose another --sort")

    def holds(self, path: Path) -> bool:
        return any(path.resolve().is_relative_to(folder.resolve()) for folder in self._folders.values())

    def fill(self, verdicts: Sequence[Verdict]) -> None:
        if not (self._folders and verdicts):
            return
        for folder in self._folders.values():
            folder.mkdir(parents=True, exist_ok=True)
        stale = []
        with progress("Pictures sorted", len(verdicts)) as advance:
            for verdict in verdicts:
                wanted = "review" if verdict.review else verdict.verdict
                places = {name: _place(verdict.path, folder) for name, folder in self._folders.items()}
                if not (copy := places.pop(wanted)).exists():
                    with verdict.path.open("rb") as source, replacing(copy) as target:
                        shutil.copyfileobj(source, target)
                stale += [f"{other}: now belongs in {wanted}/" for other in places.values() if other.exists()]
                advance(1)
        print_warnings(stale, "Warning: these copies from an earlier sorting were left where they are:")


def _place(picture: Path, folder: Path) -> Path:
    """Its name gets a hash if another picture has it."""
    plain = folder / picture.name
    is_taken = plain.exists() and not filecmp.cmp(picture, plain, shallow=False)
    return plain.with_stem(f"{plain.stem}-{file_hash(picture)[:8]}") if is_taken else plain
