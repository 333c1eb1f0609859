"""Judges pictures with nearest-shot: by the examples that are most like them as a whole."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ccicl.inspection.examples import SIDES, Example, Side
from ccicl.inspection.methods.decisions import FOREIGN, Decision, Log
from ccicl.inspection.pictures import Encoded, Picture
from ccicl.inspection.self_check import to_leave_out
from ccicl_core.grouping import grouped
from ccicl_core.vision.embedder import Embedder
from ccicl_core.vision.patches import Patches
from ccicl_core.vision.search import nearest

FAR, ENOUGH_TO_TELL_FAR = 1.1, 8
Near = Mapping[Side, Sequence[tuple[float, Example]]]  # with their distances, the nearest first


@dataclass(frozen=True)
class Neighbours:
    picture: Picture
    near: Near
    is_far: bool  # further from every example than any example is from the others

    @property
    def closest(self) -> Example:
        """A tie is a reject: passing a bad part is the worse mistake."""
        return self.near["reject" if self.lean >= 0.5 else "ok"][0][1]

    @property
    def lean(self) -> float:
        """0 on an OK example, 1 on a reject one, and a half where both are as near."""
        to_ok, to_reject = (self.near[side][0][0] for side in SIDES)
        return to_ok / (to_ok + to_reject) if to_ok + to_reject else 0.5

    def decided(self, verdict: Side, score: float) -> Decision:
        return Decision(self.picture, verdict, score, self.closest, self.lean, FOREIGN if self.is_far else "")


class ByLikeness:
    def __init__(self, examples: Sequence[Example], embedder: Embedder, count: int = 1) -> None:
        """It finds the `count` nearest of each side."""
        self._compared, self._count = [(one, Patches(one.encoded.codes)) for one in examples], count
        near = embedder.all(
            to_leave_out(examples), lambda one: self._near(one.encoded, one.group), "Studying the examples"
        )
        self._far = FAR * max(map(_distance, near)) if len(near) >= ENOUGH_TO_TELL_FAR else math.inf

    def look(self, new: Encoded, log: Log, without: str | None = None) -> Neighbours:
        near = self._near(new, without)
        return Neighbours(new.picture, near, _distance(near) > self._far)

    def decide(self, cases: Sequence[Neighbours], log: Log) -> list[Decision]:
        return [case.decided(case.closest.side, case.lean) for case in cases]

    def _near(self, new: Encoded, without: str | None) -> Near:
        query, others = Patches(new.codes), (pair for pair in self._compared if pair[0].group != without)
        return {
            side: [(gap, some[place][0]) for gap, place in nearest(query, [one for _, one in some], self._count)]
            for side, some in grouped(others, lambda pair: pair[0].side).items()
        }


def _distance(near: Near) -> float:
    return min(some[0][0] for some in near.values())
