"""Examples and a method, ready to judge pictures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ccicl.inspection.examples import Example
from ccicl.inspection.methods.by_defects import ByDefects
from ccicl.inspection.methods.by_likeness import ByLikeness
from ccicl.inspection.methods.by_model import ByModel
from ccicl.inspection.methods.decisions import Attempt, Checked, Decision, Log, Method, log_beside
from ccicl.inspection.methods.settings import ENDPOINT, Settings
from ccicl.inspection.methods.threshold import Threshold
from ccicl.inspection.pictures import Encoded, Reader
from ccicl_core.cache import short_hash
from ccicl_core.errors import DataError, EvalError
from eval_client.backends import DEFECT_MATCH


@dataclass(frozen=True)
class Sorting:
    """What became of the files, and of the examples that were left out in turn."""

    decisions: list[Decision]
    unjudged: dict[Path, str]  # with the cause
    checked: Checked


@dataclass(frozen=True)
class Sorter:
    settings: Settings
    reader: Reader
    examples: Sequence[Example]
    method: Method[Any]
    threshold: Threshold

    @classmethod
    def study(cls, settings: Settings, reader: Reader, examples: Sequence[Example]) -> "Sorter":
        method: Method[Any]
        if settings.method == ENDPOINT:
            method = ByModel(examples, reader.embedder, settings)
        else:
            method = (ByDefects if settings.method == DEFECT_MATCH else ByLikeness)(examples, reader.embedder)
        return cls(settings, reader, examples, method, Threshold.usual(settings))

    def __str__(self) -> str:
        sizes = Counter(one.side for one in self.examples)
        return f"{sizes['ok']:,} OK and {sizes['reject']:,} reject examples, with {self.settings}"

    @cached_property
    def title(self) -> str:
        """For a criterion that has no file. It differs whenever the verdicts may."""
        labels = sorted((one.digest, one.side) for one in self.examples)
        return f"unsaved {short_hash(labels, self.settings.model_dump_json())[:8]}"

    def sort(self, paths: Sequence[Path], table: Path | None = None, left_out: Sequence[Example] = ()) -> Sorting:
        """A model is asked everything at once, so that its cost is known first. Its log goes beside the table."""
        embedder = self.reader.embedder
        with log_beside(table) as log:
            found = dict(
                embedder.each(paths, lambda path: self.method.look(self.reader.read(path), log), "Pictures judged")
            )
            unjudged = {path: str(one) for path, one in found.items() if isinstance(one, DataError)}
            cases = {path: one for path, one in found.items() if path not in unjudged}
            if paths and not cases:
                return Sorting([], unjudged, [])
            checks = embedder.all(
                left_out, lambda one: self.method.look(one.encoded, log, one.group), "Checking the examples"
            )
            attempts = self._decide([*checks, *cases.values()], log)
        outcomes = dict(zip(cases, attempts[len(checks) :], strict=True))
        unjudged |= {path: f"{path}: {one.cause}" for path, one in outcomes.items() if not isinstance(one, Decision)}
        decisions = [one for one in outcomes.values() if isinstance(one, Decision)]
        return Sorting(decisions, unjudged, list(zip(left_out, attempts, strict=False)))

    def one(self, new: Encoded) -> Decision:
        """On this thread alone."""
        with log_beside(None) as log:
            (attempt,) = self._decide([self.method.look(new, log)], log)
        if not isinstance(attempt, Decision):
            raise EvalError(f"{new.picture.path}: {attempt.cause}")
        return attempt

    def at(self, threshold: Threshold) -> "Sorter":
        return replace(self, threshold=threshold)

    def _decide(self, cases: Sequence[Any], log: Log) -> list[Attempt]:
        return list(map(self.threshold.applied, self.method.decide(cases, log))) if cases else []
