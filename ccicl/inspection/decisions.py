"""A verdict on one picture, with how certain it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ccicl.inspection.examples import Example, Side
from ccicl.inspection.pictures import Picture
from ccicl_core.vision.defects.matcher import Finding


@dataclass(frozen=True)
class Decision:
    picture: Picture
    verdict: Side
    score: float  # from 0 for OK to 1 for reject
    closest: Example
    lean: float  # the score by the examples alone, without a model
    finding: Finding | None = None  # only from defect-match

    @property
    def certainty(self) -> tuple[float, float]:
        """Where a model gives only Yes or No, the verdicts that the nearest examples dispute are the least certain."""
        towards = 1 if self.verdict == "reject" else -1
        return towards * (self.score - 0.5), towards * (self.lean - 0.5)


@dataclass(frozen=True)
class NoVerdict:
    cause: str
    has_reply: bool


Attempt = Decision | NoVerdict
Checked = Sequence[tuple[Example, Attempt]]


@dataclass(frozen=True)
class Sorting:
    """What a method makes of the files, and of the examples that were left out in turn."""

    decisions: list[Decision]
    unjudged: dict[Path, str]  # with the cause
    unfamiliar: list[Path]
    checked: Checked
