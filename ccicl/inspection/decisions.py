"""A verdict on one case, with how certain it is."""

from dataclasses import dataclass

from ccicl.inspection.examples import Case, Side


@dataclass(frozen=True)
class Decision:
    case: Case
    verdict: Side
    score: float  # from 0 for OK to 1 for reject

    @property
    def certainty(self) -> tuple[float, float]:
        """Where a model gives only Yes or No, the verdicts that the nearest examples dispute are the least certain."""
        towards = 1 if self.verdict == "reject" else -1
        return towards * (self.score - 0.5), towards * (self.case.lean - 0.5)


@dataclass(frozen=True)
class NoVerdict:
    cause: str
    has_reply: bool


Attempt = Decision | NoVerdict


def by_nearest(case: Case) -> Attempt:
    return Decision(case, case.closest.side, case.lean)
