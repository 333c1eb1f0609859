"""Where OK ends and reject begins, which calls are close, and what that promises about escapes."""

import math
from dataclasses import replace

import numpy as np
from pydantic import Field
from scipy.special import betaincinv

from ccicl.inspection.methods.decisions import CLOSE_CALL, Attempt, Checked, Decision
from ccicl.inspection.methods.settings import Settings
from ccicl_core.formats import Frozen
from ccicl_core.grouping import grouped
from eval_client.backends import BASELINE

CONFIDENCE = 0.95
CLOSE = 0.2  # to the boundary, for scores that are chances
CLOSE_BY_DISTANCE = 0.01  # Nearest-shot's are ratios of distances, which crowd around a half.


class Threshold(Frozen):
    """In the method's own scores, which `applied` stretches so that the boundary is at a half."""

    reject_from: float = Field(ge=0, le=0.5)
    review: tuple[float, float]  # from, and up to

    @classmethod
    def usual(cls, settings: Settings) -> "Threshold":
        close = CLOSE_BY_DISTANCE if settings.method == BASELINE else CLOSE
        return cls(reject_from=0.5, review=(0.5 - close, 0.5 + close))

    def applied(self, attempt: Attempt) -> Attempt:
        if not isinstance(attempt, Decision):
            return attempt
        score, (low, high) = attempt.score, self.review
        review = attempt.review or (CLOSE_CALL if low <= score < high else "")
        if score >= self.reject_from:
            stretched = 0.5 + 0.5 * (score - self.reject_from) / (1 - self.reject_from)
        else:
            stretched = 0.5 * score / self.reject_from
        verdict = "reject" if self.reject_from <= score and self.reject_from < 0.5 else attempt.verdict
        return replace(attempt, verdict=verdict, score=stretched, review=review)

    def tightened(self, checked: Checked, max_escapes: float) -> tuple["Threshold", str]:
        """The usual threshold, lowered until few enough rejects lie below it; and what that promises, in words.

        The review band grows with it, up to where as small a share of the OK examples is left to be scrapped unseen.
        """
        ok, rejects = (_scores(checked, side) for side in ("ok", "reject"))
        promises = promised_escapes(len(rejects))
        kept = int(np.sum(promises <= max_escapes))
        reject_from = min([0.5, *rejects[max(0, kept - 1) :]])
        top = np.quantile(ok, 1 - max_escapes / 100, method="higher") if ok else 0
        review = self.review[0] * 2 * reject_from, max(self.review[1], math.nextafter(top, 1))
        threshold = Threshold(reject_from=reject_from, review=review)
        promise = f"With {CONFIDENCE:.0%} confidence, at most {{:g}}% of rejects like the examples will escape."
        if kept:
            return threshold, promise.format(max_escapes)
        more = math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - max_escapes / 100)) - len(rejects)
        return threshold, (
            f"Warning: {len(rejects):,} reject examples could be checked, which are too few to promise "
            f"{max_escapes:g}% escapes. Add {more:,} more. "
            + (promise.format(math.ceil(promises[0])) if rejects else "Nothing can be promised yet.")
        )


def promised_escapes(count: int) -> np.ndarray[tuple[int, ...], np.dtype[np.float64]]:
    """For each of so many scores, from the lowest: at most this percentage of new ones lies below it (Wilks 1941)."""
    ranks = np.arange(1, count + 1)
    return np.asarray(100 * betaincinv(ranks, count + 1 - ranks, CONFIDENCE))


def _scores(checked: Checked, side: str) -> list[float]:
    """Sorted. Pictures of one part are not independent, so a group counts once, by its lowest score."""
    decided = ((one.group, made.score) for one, made in checked if one.side == side and isinstance(made, Decision))
    return sorted(min(score for _, score in some) for some in grouped(decided, lambda pair: pair[0]).values())
