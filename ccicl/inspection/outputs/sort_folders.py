"""`--sort`: copies each judged picture into ok/, reject/ or review/. Only its own copies are ever moved."""

import filecmp
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ccicl.inspection.verdicts import Verdict
from ccicl_core.cache import file_hash
from ccicl_core.errors import DataError
from ccicl_core.files import check_writable, replacing
from ccicl_core.terminal import progress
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
        return any(Path(os.path.realpath(path)).is_relative_to(folder.resolve()) for folder in self._folders.values())

    def fill(self, verdicts: Sequence[Verdict]) -> None:
        if not (self._folders and verdicts):
            return
        for folder in self._folders.values():
            folder.mkdir(parents=True, exist_ok=True)
        with progress("Pictures sorted", len(verdicts)) as advance:
            for verdict in verdicts:
                with suppress(FileNotFoundError):  # The camera has taken it away.
                    self._sort(verdict.path, "review" if verdict.review else verdict.verdict)
                advance(1)

    def _sort(self, picture: Path, wanted: str) -> None:
        places = {name: _place(picture, folder) for name, folder in self._folders.items()}
        if not (copy := places.pop(wanted)).exists():
            with picture.open("rb") as source, replacing(copy) as target:
                shutil.copyfileobj(source, target)
        for earlier in places.values():
            if earlier.exists() and filecmp.cmp(copy, earlier, shallow=False):
                earlier.unlink()


def _place(picture: Path, folder: Path) -> Path:
    """Its name gets a hash if another picture has it."""
    plain = folder / picture.name
    is_taken = plain.exists() and not filecmp.cmp(picture, plain, shallow=False)
    return plain.with_stem(f"{plain.stem}-{file_hash(picture)[:8]}") if is_taken else plain
