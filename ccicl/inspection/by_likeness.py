"""Sorts pictures by the examples that are most like them: with nearest-shot, or by showing those to a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ccicl.inspection.decisions import Attempt, Decision, NoVerdict, Sorting
from ccicl.inspection.examples import SIDES, Example, Side
from ccicl.inspection.pictures import Picture, Reader
from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped
from ccicl_core.vision.embedder import Codes
from ccicl_core.vision.patches import Patches
from ccicl_core.vision.search import nearest

FAR, ENOUGH_TO_TELL_FAR = 1.1, 8


@dataclass(frozen=True)
class Case:
    """A picture to judge, with the nearest examples of each side and their distances, the nearest first."""

    picture: Picture
    near: Mapping[Side, Sequence[tuple[float, Example]]]

    @property
    def closest(self) -> Example:
        """A tie is a reject: passing a bad part is the worse mistake."""
        return self.near["reject" if self.lean >= 0.5 else "ok"][0][1]

    @property
    def distance(self) -> float:
        return min(some[0][0] for some in self.near.values())

    @property
    def lean(self) -> float:
        """0 on an OK example, 1 on a reject one, and a half where both are as near."""
        to_ok, to_reject = (self.near[side][0][0] for side in SIDES)
        return to_ok / (to_ok + to_reject) if to_ok + to_reject else 0.5

    def decided(self, verdict: Side, score: float) -> Decision:
        return Decision(self.picture, verdict, score, self.closest, self.lean)


def by_nearest(cases: Sequence[Case]) -> list[Attempt]:
    return [case.decided(case.closest.side, case.lean) for case in cases]


def sort_by_likeness(
    paths: Sequence[Path],
    reader: Reader,
    examples: Sequence[Example],
    left_out: Sequence[Example],
    count: int = 1,
    decide: Callable[[Sequence[Case]], list[Attempt]] = by_nearest,
) -> Sorting:
    """`decide` is given the `count` nearest examples of each side."""

    def case_of(picture: Picture, codes: Codes, without: str | None = None) -> Case:
        query, near = Patches(codes), {}
        for side, some in grouped(
            (pair for pair in compared if pair[0].group != without), lambda pair: pair[0].side
        ).items():
            near[side] = [(gap, some[place][0]) for gap, place in nearest(query, [one for _, one in some], count)]
        return Case(picture, near)

    compared = [(one, Patches(one.codes)) for one in examples]
    found = dict(reader.embedder.each(paths, lambda path: case_of(*reader.read(path)), "Judging"))
    unjudged = {path: str(one) for path, one in found.items() if isinstance(one, DataError)}
    if not (cases := [one for one in found.values() if isinstance(one, Case)]):
        return Sorting([], unjudged, [], [])
    checks = reader.embedder.all(
        left_out, lambda one: case_of(one.picture, one.codes, one.group), "Checking the examples"
    )
    attempts = decide(checks + cases)
    outcomes = list(zip(cases, attempts[len(checks) :], strict=True))
    unjudged |= {
        case.picture.path: f"{case.picture.path}: {one.cause}" for case, one in outcomes if isinstance(one, NoVerdict)
    }
    return Sorting(
        [one for _, one in outcomes if isinstance(one, Decision)],
        unjudged,
        _unfamiliar([case for case, one in outcomes if isinstance(one, Decision)], checks),
        list(zip(left_out, attempts, strict=False)),
    )


def _unfamiliar(cases: Sequence[Case], checks: Sequence[Case]) -> list[Path]:
    """Those that are further from every example than any example is from the others."""
    if len(checks) < ENOUGH_TO_TELL_FAR:
        return []
    limit = FAR * max(one.distance for one in checks)
    return [one.picture.path for one in cases if one.distance > limit]
