"""`Criterion`: examples, a method and a threshold. It is the only way to a verdict."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from ccicl.inspection.evaluation import leave_one_out
from ccicl.inspection.evaluation.promise import tightened
from ccicl.inspection.flags import Flags
from ccicl.inspection.intake import IN_MEMORY, MAX_EXAMPLES, AnyImage, find_labelled
from ccicl.inspection.likeness import Glance, other_colours, other_size, with_copies_grouped
from ccicl.inspection.settings import Settings
from ccicl.inspection.storage.criterion_file import editing, read_history, write_history
from ccicl.inspection.storage.examples import Changes, known_as, stored_example
from ccicl.inspection.storage.history import Calibration, Entry, History, Version
from ccicl.inspection.verdicts import Threshold, Verdict
from ccicl_core.cache import short_hash
from ccicl_core.errors import CciclError, DataError
from ccicl_core.parallel import map_all, one_blas_thread
from ccicl_core.terminal import muted, printable
from ccicl_core.vision.methods.protocol import Method, Prediction, Query
from ccicl_core.vision.pictures import SIDES, Example, Picture, Side
from data_prep.problems import abridged
from data_prep.sources.annotations.marked import Outline
from eval_client.api import AnyPath, Names, Paths, as_names
from eval_client.cost.allowance import Allowance


class Criterion:
    """It prints nothing, and several threads may judge with one at once. A change gives a new one."""

    def __init__(self, history: History, entries: Mapping[str, Entry], settings: Settings, name: str = "") -> None:
        self.history, self.settings, self.name, self._entries = history, settings, name, entries
        self._warnings: list[str] = []  # They name the user's files, so they are not saved.
        self.checked: leave_one_out.Checked = []  # its examples, if it has judged each by the others
        examples = [stored_example(digest, entry, history, settings) for digest, entry in entries.items()]
        with muted():
            glances = map_all(examples, lambda example: Glance.at(example.picture), "Examples looked over")
        examples, self._copies = with_copies_grouped(examples, glances)
        self.examples = dict(zip(entries, examples, strict=True))
        self._wholes, self._colours = {e.whole for e in entries.values()}, {g.has_colour for g in glances}

    @classmethod
    @muted()
    def fit(
        cls, *, ok: Paths, reject: Paths = (), self_check: bool = True, log: Path | None = None, **flags: Any
    ) -> Self:
        """The keywords are the flags of `ccicl criterion fit`. A model's replies are kept in the folder `log`."""
        files = find_labelled(ok, reject)
        changes = Changes(settings := Flags(**flags).settled(files), {})
        changes.add_files(files, flags.get("masks"))
        return cls(History(), {}, settings)._changed(changes, "fitted", self_check=self_check, log=log)

    @classmethod
    def load(
        cls, file: AnyPath, *, endpoint: Names = (), max_cost: float | None = None, ask_first: bool = False
    ) -> Self:
        """`endpoint` takes the place of the one in the file. The method is fitted when it is first needed."""
        history = read_history(file := Path(file))
        settings = history.versions[-1].settings.allowed(as_names(endpoint), Allowance(max_cost, ask_first), file)
        return cls(history, history.entries(), settings, printable(file.stem))._with_enough_examples(str(file))

    def save(self, file: AnyPath) -> None:
        """If the file holds another criterion, this one becomes its next version."""
        with editing(file := Path(file)):
            history = self.history.onto(read_history(file), file) if file.exists() else self.history
            write_history(history, file)
        self.history, self.name = history, printable(file.stem)

    @muted()
    def with_examples(
        self, *, ok: Paths = (), reject: Paths = (), kind: str | None = None, masks: AnyPath | None = None
    ) -> Self:
        """The next version. A picture that is an example already takes the new label."""
        files, changes = find_labelled(ok, reject), Changes(self.settings, self._entries)
        changes.add_files({side: dict.fromkeys(paths, kind) if kind else paths for side, paths in files.items()}, masks)
        if changes.unreadable:
            raise DataError(
                "\n  - ".join(["nothing was added, as some files cannot be used:", *abridged(changes.unreadable)])
            )
        return self._changed(changes, "added examples")

    @muted()
    def erased(self, digests: Collection[str]) -> Self:
        """The next version, in whose history these pictures never were. Only `write_history` can make it so on disk."""
        changes = Changes(self.settings, self._entries, dict.fromkeys(digests))
        new = self._changed(changes, "erased examples")
        return type(self)(new.history.without(digests), new._entries, self.settings, self.name)

    @muted()
    def with_label(self, content: bytes, name: str, side: Side, defect: Outline | None, why: str, who: str) -> Self:
        """The same for one file's bytes."""
        (changes := Changes(self.settings, self._entries)).label(content, name, side, defect)
        return self._changed(changes, why, who=who)

    @muted()
    def without_change(self, number: int, why: str, who: str) -> Self:
        """The next version, in which the examples that this earlier one changed are as they were before it."""
        before = self.history.entries(number - 1)
        entries = {digest: before.get(digest) for digest in self.history.versions[number - 1].examples}
        return self._changed(Changes(self.settings, self._entries, entries), why, who=who)

    @muted()
    def judge(self, image: AnyImage | Picture, name: AnyPath = IN_MEMORY) -> Verdict:
        """An array is grey, RGB or RGBA, by row and column. Raises DataError, or EvalError if an endpoint fails."""
        picture = image if isinstance(image, Picture) else self.settings.intake.read(image, name)
        with one_blas_thread():
            return self._verdict(*self._looked_over(picture), self.method.predict(picture))

    @muted()
    def judge_all(self, paths: Sequence[Path], log: Path | None = None) -> tuple[list[Verdict], dict[Path, str]]:
        """On all cores. It also gives the files that could not be judged, each with the cause."""
        seen: dict[Path, tuple[Picture, Example | None]] = {}

        def read(path: Path) -> Picture:
            picture = self.settings.intake.read(path)
            seen[path] = self._looked_over(picture)
            return picture

        predictions = self.method.predict_all([Query(partial(read, path)) for path in paths], "Pictures judged", log)
        verdicts, unjudged = [], {}
        for path, outcome in zip(paths, predictions, strict=True):
            if isinstance(outcome, CciclError):
                unjudged[path] = str(outcome)
            else:
                verdicts.append(self._verdict(*seen[path], outcome))
        return verdicts, unjudged

    def example_of(self, picture: Picture) -> Example | None:
        return self.examples.get(known_as(picture, self._entries, self.settings) or "")

    def _looked_over(self, picture: Picture) -> tuple[Picture, Example | None]:
        """All that its verdict needs of it, which is not its pixels; and the example that it is."""
        crop, glance = self.settings.intake.crop, Glance.at(picture)
        warning = (
            picture.warning
            or other_size(picture, self._wholes, in_pixels=bool(self.settings.max_area or (crop and crop.in_pixels)))
            or other_colours(glance, self._colours)
        )
        small = replace(picture, frames=tuple, warning=warning, embeddings={"glance": picture.embeddings["glance"]})
        return small, self.example_of(picture)

    def _verdict(self, picture: Picture, same: Example | None, prediction: Prediction) -> Verdict:
        prediction = prediction.with_max_area(self.settings.max_area)
        if same:  # An example gets its own label.
            picture = replace(picture, digest=same.picture.digest, warning="")
            prediction = replace(prediction, score=float(same.is_reject), closest=same, review="")
        return Verdict.of(picture, prediction, self.calibration.threshold, self.title)

    @cached_property
    @muted()
    def method(self) -> Method:
        return self.settings.new_method().fit(list(self.examples.values()))

    @cached_property
    @muted()
    def calibration(self) -> Calibration:
        """One that was made under another fingerprint is made again."""
        stored = self.history.versions[-1].calibration
        if stored.fingerprint == self.method.fingerprint:
            return stored
        why = f"It was saved under another version of {self.settings.method}, so it was checked again."
        return self._calibrated([why] if stored.fingerprint else [])

    def _calibrated(self, notes: Sequence[str], *, self_check: bool = True, log: Path | None = None) -> Calibration:
        examples, max_escapes = list(self.examples.values()), self.settings.max_escapes
        threshold = Threshold.usual(self.method.close_call, self.settings.threshold)
        notes = [*notes, *self.method.notes]
        if self_check or max_escapes:
            outcomes = leave_one_out.predictions(self.method, examples, self.settings, log)
            if max_escapes:
                threshold, promise = tightened(threshold, leave_one_out.scores_by_side(outcomes), max_escapes)
                notes.append(promise)
            self.checked = leave_one_out.verdicts(outcomes, threshold)
            notes += leave_one_out.in_words(self.checked)
        notes.append(leave_one_out.blind_spot(examples))
        return Calibration(
            fingerprint=self.method.fingerprint,
            threshold=threshold,
            notes=tuple(map(printable, notes)),
            mistakes=tuple(verdict.digest for verdict in leave_one_out.mistakes_of(self.checked)),
        )

    def _changed(
        self, changes: Changes, why: str, *, who: str = "", self_check: bool = False, log: Path | None = None
    ) -> Self:
        """If nothing differs, there is no new version."""
        entries = {digest: entry for digest, entry in {**self._entries, **changes.entries}.items() if entry}
        if entries == self._entries:
            return self
        embeddings = {
            digest: self.examples[digest].picture.embeddings if digest in self.examples else {} for digest in entries
        }
        files, sources = {**changes.spool.files, **self.history.files}, {**changes.sources, **self.history.sources}
        history = History(self.history.versions, files, embeddings, sources)
        new = type(self)(history, entries, self.settings, self.name)._with_enough_examples("with that change it")
        new._warnings = [*changes.warnings, *(f"{cause}; left out of the examples" for cause in changes.unreadable)]
        new.calibration = new._calibrated([], self_check=self_check, log=log)
        settings = history.versions[-1].settings if history.versions else self.settings  # with the file's own endpoint
        new.history = history.then(
            Version(change=why, who=who, settings=settings, calibration=new.calibration), entries
        )
        return new

    def _with_enough_examples(self, subject: str) -> Self:
        for side in SIDES:
            least = int(side == "ok" or self.settings.new_method().needs_rejects)
            if not least <= (count := self._sizes[side]) <= MAX_EXAMPLES:
                raise DataError(f"{subject} has {count:,} {side} examples, and needs from {least} to {MAX_EXAMPLES:,}")
        return self

    @property
    def version(self) -> int:
        return len(self.history.versions)

    @property
    def notes(self) -> tuple[str, ...]:
        """What the command would have printed: examples that were left out, the self-check, and any promise."""
        warnings = (printable(f"Warning: {line}") for line in abridged([*sorted(self._warnings), *self._copies]))
        return *warnings, *self.calibration.notes, *small_copies_note(self._entries)

    @property
    def title(self) -> str:
        """What a verdict calls it. It differs whenever the verdicts may."""
        return f"{self.name} v{self.version}" if self.name else f"unsaved {self._hash}"

    @cached_property
    def _hash(self) -> str:
        labels = sorted((digest, entry.side) for digest, entry in self._entries.items())
        return short_hash(labels, self.settings.model_dump_json())[:8]

    @property
    def _sizes(self) -> Counter[Side]:
        return Counter(entry.side for entry in self._entries.values())

    def __str__(self) -> str:
        sizes = f"{self._sizes['ok']:,} OK and {self._sizes['reject']:,} reject examples"
        return f"{self.title}: {sizes}, with {self.settings}"


def small_copies_note(entries: Mapping[str, Entry]) -> list[str]:
    count = sum(entry.is_small_copy for entry in entries.values())
    note = f"{count:,} examples are small copies, as format 1 kept no more. Add their originals to replace them."
    return [note] if count else []
