"""One criterion at a station: judges by its file's newest version, and turns people's marks into examples."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ccicl.inspection.criterion.current import Current
from ccicl.inspection.criterion.history import editing
from ccicl.inspection.examples import Example, Side
from ccicl.inspection.pictures import Encoded
from ccicl.inspection.station.store import Store, Stored
from ccicl.inspection.verdicts import Verdict
from ccicl_core.cache import state_of
from ccicl_core.errors import FAILURES, CciclError, DataError
from ccicl_core.terminal import muted, say
from data_prep.media.checks import group_of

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

    def current(self) -> Current:
        """While another thread loads or changes it, or the file is unusable, verdicts go on by the version before."""
        if self._lock.acquire(blocking=False):
            try:
                with muted():
                    self._load()
            except FAILURES as error:
                if str(error) != self._trouble:
                    say(f"Warning: {error}. Going on with {self.loaded.title}.")
                self._trouble = str(error)
            finally:
                self._lock.release()
        return self.loaded

    def judge(self, content: bytes, name: str) -> Stored:
        current = self.current()
        image = current.sorter.reader.upright(content, name)
        with muted():
            decision = current.sorter.one(current.sorter.reader.read(Path(name), image))
        found, closest = decision.finding, decision.closest
        fields = Verdict.of(decision, current.title).as_json() | {
            "size": image.size,
            "has_defect": bool(decision.closeup),
            "example": {"id": closest.digest, "label": closest.side, "box": found and found.closest_box},
        }
        return self._store.add(hashlib.sha256(content).hexdigest()[:24], content, self.name, fields)

    @muted()
    def preview(self, picture: str, label: Side) -> tuple[list[Stored], int]:
        """The other recent pictures whose verdict that mark would turn, each with the new one; and out of how many."""
        before = self.current()
        after = self._marked(before, picture, label)
        others = [one for one in self._store.recent([self.name], RECENT) if one != picture]

        def turned(other: str) -> Stored | None:
            new = self._encoded(before, other)
            old_verdict, verdict = (one.sorter.one(new).verdict for one in (before, after))
            return {**self._verdict(other), "verdict": verdict} if verdict != old_verdict else None

        found = before.sorter.reader.embedder.each(others, muted()(turned), "Pictures previewed")
        return [one for _, one in found if isinstance(one, dict)], len(others)

    def mark(self, picture: str, label: Side) -> None:
        """The criterion is saved first, so a kill in between leaves the picture to be marked again, to no effect."""
        with self._editing() as before:
            if (earlier := self._verdict(picture)["mark"]) == label:
                return
            if earlier:
                raise ConflictError(f"someone has marked this picture {earlier}; undo that first")
            known = before.example(self._encoded(before, picture).picture.digest)
            self._save(self._marked(before, picture, label))
            self._store.mark(picture, self.name, label, known.side if known else None)

    def unmark(self, picture: str) -> None:
        """Only that mark is taken back, and not those that came after it."""
        with self._editing() as before:
            if not self._verdict(picture)["mark"]:
                raise MissingError("this picture has no mark to undo")
            self._save(self._marked(before, picture, self._store.label_before_mark(picture, self.name), "undid a mark"))
            self._store.unmark(picture, self.name)

    def _marked(self, current: Current, picture: str, label: Side | None, why: str = "marked at a station") -> Current:
        new = self._encoded(current, picture)
        digest = new.picture.digest
        group = group_of(new.picture.path, current.sorter.settings.group, lambda _: None) or digest
        return current.changed({digest: label and current.as_known(Example(new, label, group))}, why)

    def _verdict(self, picture: str) -> Stored:
        if not (found := self._store.of_picture(picture).get(self.name)):
            raise MissingError(f"{self.name} has no verdict on this picture, or no longer")
        return found

    def _encoded(self, current: Current, picture: str) -> Encoded:
        name = self._verdict(picture)["path"]
        image = current.sorter.reader.upright(self._store.content(picture) or b"", name)
        return current.sorter.reader.read(Path(name), image)

    @contextmanager
    def _editing(self) -> Iterator[Current]:
        with self._lock, editing(self._file), muted():
            self._load()
            yield self.loaded

    def _save(self, changed: Current) -> None:
        changed.history.write(self._file)
        self.loaded, self._state = changed, state_of(self._file)

    def _load(self) -> None:
        if (state := state_of(self._file)) != self._state:
            current = Current.open(self._file, self._endpoint)
            if current.sorter.settings.of_clips:
                raise DataError(f"{self._file}: is for videos, and a station judges images only")
            self.loaded, self._state = current, state
