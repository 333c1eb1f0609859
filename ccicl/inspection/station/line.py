"""One criterion at a station: judges by its file's newest version, and turns people's marks into examples."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ccicl.inspection.criterion import Criterion
from ccicl.inspection.station.store import Store, Stored
from ccicl.inspection.storage.criterion_file import editing
from ccicl.inspection.storage.examples import stored_example
from ccicl_core.cache import state_of
from ccicl_core.errors import FAILURES, CciclError, DataError
from ccicl_core.parallel import for_each
from ccicl_core.terminal import muted, say
from ccicl_core.vision.pictures import Box, Picture, Side

MARKED = "marked at a station"
RECENT = 24  # pictures, which the page shows and a preview judges again


class MissingError(CciclError):
    """There is no such criterion, picture or mark."""


class ConflictError(CciclError):
    """Someone else has marked the picture."""


class Line:
    def __init__(self, file: Path, endpoint: Sequence[str], store: Store) -> None:
        self._file, self._endpoint, self._store, self._lock = file, endpoint, store, threading.Lock()
        self._state: str | None = None
        self._load()
        self.name, self._trouble = self.loaded.name, ""

    def current(self) -> Criterion:
        """While another thread loads or changes it, or the file is unusable, verdicts go on by the version before."""
        if self._lock.acquire(blocking=False):
            try:
                self._load()
            except FAILURES as error:
                if str(error) != self._trouble:
                    say(f"Warning: {error}. Going on with {self.loaded.title}.")
                self._trouble = str(error)
            finally:
                self._lock.release()
        return self.loaded

    def judge(self, content: bytes, name: str) -> Stored:
        criterion = self.current()
        verdict = criterion.judge(picture := criterion.settings.intake.read(content, name))
        prediction, closest = verdict.prediction, verdict.prediction.closest
        box = prediction.closest_box and _in_square(prediction.closest_box, closest.picture.size)
        fields = verdict.as_json() | {
            "size": picture.whole,
            "has_defect": bool(prediction.defects),
            "example": {"id": closest.picture.digest, "label": closest.side, "box": box},
        }
        return self._store.add(hashlib.sha256(content).hexdigest()[:24], content, self.name, fields)

    def past_example(self, digest: str) -> Picture:
        """It may be of any version."""
        history = self.loaded.history
        for version in reversed(history.versions):
            if entry := version.examples.get(digest):
                return stored_example(digest, entry, history, version.settings).picture
        raise MissingError(f"{self.name} has no such example")

    @muted()
    def preview(self, picture: str, label: Side) -> tuple[list[Stored], int]:
        """The other recent pictures whose verdict that mark would turn, each with the new one; and out of how many."""
        before = self.current()
        after = before.with_label(*self._upload(picture), label, MARKED)
        others = [other for other in self._store.recent([self.name], RECENT) if other != picture]

        def turned(other: str) -> Stored | None:
            old, new = (criterion.judge(*self._upload(other)).verdict for criterion in (before, after))
            return {**self._verdict(other), "verdict": new} if new != old else None

        outcomes = for_each(others, turned, "Pictures previewed")
        return [stored for _, stored in outcomes if isinstance(stored, dict)], len(others)

    def mark(self, picture: str, label: Side) -> None:
        """The criterion is saved first, so a kill in between leaves the picture to be marked again, to no effect."""
        with self._editing() as before:
            if (earlier := self._verdict(picture)["mark"]) == label:
                return
            if earlier:
                raise ConflictError(f"someone has marked this picture {earlier}; undo that first")
            known = before.example_of(before.settings.intake.read(*self._upload(picture)))
            self._save(before.with_label(*self._upload(picture), label, MARKED))
            self._store.mark(picture, self.name, label, known.side if known else None)

    def unmark(self, picture: str) -> None:
        """Only that mark is taken back, and not those that came after it."""
        with self._editing() as before:
            if not self._verdict(picture)["mark"]:
                raise MissingError("this picture has no mark to undo")
            label = self._store.label_before_mark(picture, self.name)
            self._save(before.with_label(*self._upload(picture), label, "undid a mark"))
            self._store.unmark(picture, self.name)

    def _verdict(self, picture: str) -> Stored:
        if not (found := self._store.of_picture(picture).get(self.name)):
            raise MissingError(f"{self.name} has no verdict on this picture, or no longer")
        return found

    def _upload(self, picture: str) -> tuple[bytes, str]:
        return self._store.content(picture) or b"", self._verdict(picture)["path"]

    @contextmanager
    def _editing(self) -> Iterator[Criterion]:
        with self._lock, editing(self._file):
            self._load()
            yield self.loaded

    def _save(self, changed: Criterion) -> None:
        changed.save(self._file)
        self.loaded, self._state = changed, state_of(self._file)

    def _load(self) -> None:
        if (state := state_of(self._file)) != self._state:
            criterion = Criterion.load(self._file, endpoint=self._endpoint)
            if criterion.settings.of_clips:
                raise DataError(f"{self._file}: is for videos, and a station judges images only")
            _ = criterion.calibration  # No request should wait for the fit.
            self.loaded, self._state = criterion, state


def _in_square(box: Box, size: tuple[int, int]) -> list[float]:
    """As shares of the side, once the picture is padded square."""
    return [0.5 + (edge - size[place % 2] / 2) / max(size) for place, edge in enumerate(box)]
