"""Sorts pictures with defect-match."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from ccicl.inspection.decisions import Decision, Sorting
from ccicl.inspection.examples import Example, Side
from ccicl.inspection.pictures import Picture, Reader
from ccicl_core.errors import DataError
from ccicl_core.terminal import say
from ccicl_core.vision.defects.decision import Weights
from ccicl_core.vision.defects.matcher import Matcher
from ccicl_core.vision.defects.suspects import Shot
from ccicl_core.vision.embedder import Codes

R = TypeVar("R")


def sort_by_defects(
    paths: Sequence[Path], reader: Reader, examples: Sequence[Example], left_out: Sequence[Example]
) -> Sorting:
    def each(work: Callable[[Shot], R], shots: Sequence[Shot]) -> list[R]:
        return reader.embedder.all(shots, work, "Studying the examples")

    def decide(picture: Picture, codes: Codes, without: str | None = None) -> Decision:
        found = matcher.find(codes, weights, without)
        verdict: Side = "reject" if found.is_reject else "ok"
        return Decision(picture, verdict, found.score, example_of[found.closest], found.score, found)

    example_of = {Shot(one.codes, one.side == "reject", one.group): one for one in examples}
    matcher, weights = Matcher(list(example_of), each), Weights.shipped()
    if marked := sum(one.side == "ok" for one in examples) - len(matcher.clean):
        say(f"Of the OK examples, {len(matcher.clean):,} seem clean, and {marked:,} may show a tolerated defect.")
    found = dict(reader.embedder.each(paths, lambda path: decide(*reader.read(path)), "Judging"))
    decisions = [one for one in found.values() if isinstance(one, Decision)]
    checks = left_out if decisions else []
    checked = reader.embedder.all(
        checks, lambda one: decide(one.picture, one.codes, one.group), "Checking the examples"
    )
    return Sorting(
        decisions,
        {path: str(one) for path, one in found.items() if isinstance(one, DataError)},
        [one.picture.path for one in decisions if one.finding and one.finding.is_unfamiliar],
        list(zip(checks, checked, strict=True)),
    )
