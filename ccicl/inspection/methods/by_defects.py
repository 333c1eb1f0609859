"""Judges pictures with defect-match."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ccicl.inspection.examples import Example, Side
from ccicl.inspection.methods.decisions import FOREIGN, NEW_KIND, Decision, Log
from ccicl.inspection.pictures import Encoded, thumbnail
from ccicl_core.terminal import say
from ccicl_core.vision.defects.decision import Weights
from ccicl_core.vision.defects.matcher import Matcher
from ccicl_core.vision.defects.suspects import Shot
from ccicl_core.vision.embedder import Embedder

R = TypeVar("R")


class ByDefects:
    def __init__(self, examples: Sequence[Example], embedder: Embedder) -> None:
        def each(work: Callable[[Shot], R], shots: Sequence[Shot]) -> list[R]:
            return embedder.all(shots, work, "Examples compared")

        self._example_of = {Shot(one.encoded.codes, one.side == "reject", one.group): one for one in examples}
        self._matcher, self._weights = Matcher(list(self._example_of), each), Weights.shipped()
        clean = len(self._matcher.clean)
        if marked := sum(one.side == "ok" for one in examples) - clean:
            say(f"Of the OK examples, {clean:,} seem clean, and {marked:,} may show a tolerated defect.")

    def look(self, new: Encoded, log: Log, without: str | None = None) -> Decision:
        found = self._matcher.find(new.codes, self._weights, without)
        verdict: Side = "reject" if found.is_reject else "ok"
        review = FOREIGN if found.is_unfamiliar else NEW_KIND if found.is_new_kind else ""
        closeup = thumbnail(new.frames, found.box) if found.has_defect else None
        closest = self._example_of[found.closest]
        return Decision(new.picture, verdict, found.score, closest, found.score, review, found, closeup)

    def decide(self, cases: Sequence[Decision], log: Log) -> Sequence[Decision]:
        return cases
