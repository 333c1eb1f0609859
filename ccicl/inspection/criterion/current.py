"""A criterion's newest version, ready to judge. A change gives a new one, and leaves this as it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ccicl.inspection.criterion.history import History, Version, damage_of, editing
from ccicl.inspection.examples import MAX_EXAMPLES, SIDES, Example, Found, read_examples
from ccicl.inspection.methods.settings import ENDPOINT, Settings
from ccicl.inspection.methods.sorter import Sorter
from ccicl.inspection.methods.threshold import Threshold
from ccicl.inspection.self_check import MOST_CHECKED, blind_spots, in_words, to_leave_out
from ccicl_core.errors import DataError
from ccicl_core.terminal import printable
from eval_client.backends import DEFECT_MATCH


@dataclass(frozen=True)
class Current:
    name: str
    history: History
    sorter: Sorter

    @classmethod
    def fit(cls, settings: Settings, files: Found, *, self_check: bool) -> "Current":
        reader = settings.reader()
        examples, warnings = read_examples(files, reader, settings.group)
        sorter = Sorter.study(settings, reader, examples)
        return cls("", History(), sorter)._followed_by(sorter, settings, "fitted", warnings, self_check=self_check)

    @classmethod
    def open(cls, file: Path, endpoint: Sequence[str] = ()) -> "Current":
        """`endpoint` takes the place of the one in the file."""
        history = History.read(file)
        settings = _reachable(history.versions[-1].settings, endpoint, file)
        reader = settings.reader()
        with damage_of(file):
            examples = history.examples(reader.embedder)
        _check_sides(examples, settings, str(file))
        sorter = Sorter.study(settings, reader, examples).at(history.versions[-1].threshold)
        return cls(printable(file.stem), history, sorter)

    @property
    def version(self) -> int:
        return len(self.history.versions)

    @property
    def title(self) -> str:
        """What a verdict calls it."""
        return f"{self.name} v{self.version}" if self.name else self.sorter.title

    @property
    def notes(self) -> tuple[str, ...]:
        return self.history.versions[-1].notes

    def saved(self, file: Path) -> "Current":
        with editing(file):
            history = self.history.onto(History.read(file), file) if file.exists() else self.history
            history.write(file)
        return replace(self, name=printable(file.stem), history=history)

    def with_files(self, files: Found) -> "Current":
        added, warnings = read_examples(files, self.sorter.reader, self.sorter.settings.group)
        return self.changed({one.digest: self.as_known(one) for one in added}, "added examples", warnings)

    def example(self, digest: str) -> Example | None:
        return next((one for one in self.sorter.examples if one.digest == digest), None)

    def as_known(self, new: Example) -> Example:
        """One that is an example already only takes the new label, and the new kind if it is given one."""
        old = self.example(new.digest)
        return replace(old, side=new.side, kind=new.kind or old.kind) if old else new

    def changed(self, changes: Mapping[str, Example | None], why: str, warnings: Sequence[str] = ()) -> "Current":
        """By digest; None removes an example. If nothing differs, there is no new version."""
        before = {one.digest: one for one in self.sorter.examples}
        examples = [one for one in {**before, **changes}.values() if one]
        if list(map(_labelled, examples)) == list(map(_labelled, before.values())):
            return self
        _check_sides(examples, self.sorter.settings, "with that change it")
        sorter = Sorter.study(self.sorter.settings, self.sorter.reader, examples)
        return self._followed_by(sorter, self.history.versions[-1].settings, why, warnings, self_check=False)

    def _followed_by(
        self, sorter: Sorter, settings: Settings, why: str, warnings: Sequence[str], *, self_check: bool
    ) -> "Current":
        most = MAX_EXAMPLES if settings.max_escapes else MOST_CHECKED if self_check else 0
        checked, promises = sorter.sort([], None, to_leave_out(sorter.examples, most)).checked, []
        if settings.max_escapes:
            threshold, promise = Threshold.usual(settings).tightened(checked, settings.max_escapes)
            sorter, promises = sorter.at(threshold), [promise]
            checked = [(one, threshold.applied(attempt)) for one, attempt in checked]
        notes = [*warnings, *promises, *(in_words(checked) if most else []), *blind_spots(sorter.examples)]
        version = Version(change=why, settings=settings, threshold=sorter.threshold, notes=tuple(map(printable, notes)))
        return Current(self.name, self.history.with_examples(version, sorter.examples, sorter.reader.embedder), sorter)


def _labelled(example: Example) -> tuple[str, str, str]:
    return example.digest, example.side, example.kind


def _check_sides(examples: Sequence[Example], settings: Settings, subject: str) -> None:
    for side in SIDES:
        least = 0 if (side, settings.method) == ("reject", DEFECT_MATCH) else 1
        if not least <= (count := sum(one.side == side for one in examples)) <= MAX_EXAMPLES:
            raise DataError(f"{subject} has {count:,} {side} examples, and needs from {least} to {MAX_EXAMPLES:,}")


def _reachable(settings: Settings, endpoint: Sequence[str], file: Path) -> Settings:
    """A file may come from anyone, so it alone cannot run code, or send the user's key to another machine."""
    if settings.method != ENDPOINT:
        if endpoint:
            raise DataError(f"{file}: judges with {settings.method}, so it takes no --endpoint")
        return settings
    settings = settings.model_copy(update={"endpoint": tuple(endpoint) or settings.endpoint})
    (backend := settings.backend()).check_key()
    if backend.risk and not endpoint:
        raise DataError(f"{file}: would {backend.risk}. To allow that, name it with --endpoint.")
    return settings
