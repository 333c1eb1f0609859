"""One criterion at a station: judges by its file's newest version, and learns what people teach it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ccicl.inspection.criterion import Criterion
from ccicl.inspection.station.errors import ConflictError, MissingError
from ccicl.inspection.storage.criterion_file import editing
from ccicl.inspection.storage.examples import stored_example
from ccicl.inspection.storage.history import Entry
from ccicl_core.cache import state_of
from ccicl_core.errors import FAILURES, DataError
from ccicl_core.terminal import say
from ccicl_core.vision.methods.protocol import UNLIKE_EXAMPLES
from ccicl_core.vision.pictures import Picture, Side
from data_prep.sources.annotations.marked import Outline

TAUGHT, UNDONE = "marked at a station", "undid a mark"  # as a criterion's history has them


@dataclass(frozen=True)
class Loaded:
    """A version of the criterion. Its history is the only record of what was taught, so all stations agree on that."""

    criterion: Criterion
    state: str  # of the file

    @cached_property
    def lessons(self) -> list[tuple[int, str, Entry]]:
        """Each picture that was ever taught: the version, its digest and what it became."""
        numbered = enumerate(self.criterion.history.versions, 1)
        changes = (
            (n, *change) for n, version in numbered if version.change == TAUGHT for change in version.examples.items()
        )
        return [(number, digest, entry) for number, digest, entry in changes if entry]

    @cached_property
    def in_force(self) -> dict[str, tuple[int, Side]]:
        """The version and label of those that no undo, restore or new fit has changed since, by digest."""
        now, last = self.criterion.history.entries(), {digest: (n, entry) for n, digest, entry in self.lessons}
        return {digest: (n, entry.side) for digest, (n, entry) in last.items() if now.get(digest) == entry}


class Line:
    def __init__(self, file: Path, endpoint: Sequence[str]) -> None:
        self._file, self._endpoint, self._lock = file, endpoint, threading.Lock()
        self.loaded = self._read()
        self.name, self.trouble = self.loaded.criterion.name, ""

    def current(self) -> Loaded:
        """While another thread loads or changes it, or the file is unusable, verdicts go on by the version before."""
        if self._lock.acquire(blocking=False):
            try:
                self._follow()
                self.trouble = ""
            except FAILURES as error:
                if self.trouble != (trouble := f"{error}. Going on with {self.loaded.criterion.title}."):
                    say(f"Warning: {trouble}")
                self.trouble = trouble
            finally:
                self._lock.release()
        return self.loaded

    def judge(self, content: bytes, name: str) -> dict[str, Any]:
        """The verdict's fields, and what the page needs beside them."""
        criterion = self.current().criterion
        verdict = criterion.judge(picture := criterion.settings.intake.read(content, name))
        prediction, closest = verdict.prediction, verdict.prediction.closest
        box, size = prediction.closest_box, closest.picture.size
        # As shares of the side, once the example is padded square
        in_square = box and [0.5 + (edge - size[place % 2] / 2) / max(size) for place, edge in enumerate(box)]
        return verdict.as_json() | {
            "digest": verdict.digest,
            "size": picture.whole,
            "has_defect": bool(prediction.defects),
            "is_unlike": prediction.review == UNLIKE_EXAMPLES,
            "example": {"id": closest.picture.digest, "label": closest.side, "box": in_square},
        }

    def past_example(self, digest: str) -> Picture:
        """It may be of any version."""
        history = self.loaded.criterion.history
        for version in reversed(history.versions):
            if entry := version.examples.get(digest):
                return stored_example(digest, entry, history, version.settings).picture
        raise MissingError(f"{self.name} has no such example")

    def teach(self, content: bytes, name: str, label: Side, defect: Outline | None, who: str) -> None:
        with self._editing() as before:
            known = before.criterion.example_of(before.criterion.settings.intake.read(content, name))
            if known and (taught := before.in_force.get(known.picture.digest)) and taught[1] != label:
                raise ConflictError(f"someone has taught this picture as {taught[1]}; undo that first")
            self._save(before.criterion.with_label(content, name, label, defect, TAUGHT, who))

    def unteach(self, digest: str, version: int | None, who: str) -> None:
        """Only that lesson is taken back, and not those that came after it."""
        with self._editing() as before:
            if not (taught := before.in_force.get(digest)) or version not in (None, taught[0]):
                raise MissingError("this correction is undone already")
            self._save(before.criterion.without_change(taught[0], UNDONE, who))

    @contextmanager
    def _editing(self) -> Iterator[Loaded]:
        with self._lock, editing(self._file):
            self._follow()
            yield self.loaded

    def _save(self, changed: Criterion) -> None:
        changed.save(self._file)
        self.loaded = Loaded(changed, state_of(self._file))

    def _follow(self) -> None:
        if state_of(self._file) != self.loaded.state:
            self.loaded = self._read()

    def _read(self) -> Loaded:
        state, criterion = state_of(self._file), Criterion.load(self._file, endpoint=self._endpoint)
        if criterion.settings.of_clips:
            raise DataError(f"{self._file}: is for videos, and a station judges images only")
        _ = criterion.calibration, criterion.method  # No request should wait for the fit.
        return Loaded(criterion, state)
