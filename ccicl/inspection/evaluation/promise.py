"""Lowers a threshold until a rate of escapes can be promised."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import betaincinv

from ccicl.inspection.verdicts import Threshold
from ccicl_core.vision.pictures import Side

CONFIDENCE = 0.95


def tightened(usual: Threshold, scores: Mapping[Side, Sequence[float]], max_escapes: float) -> tuple[Threshold, str]:
    """The threshold below which few enough rejects lie, and what it promises, in words.

    The review band grows with it, up to where as small a share of the OK examples is left to be scrapped unseen.
    """
    ok, rejects = scores["ok"], sorted(scores["reject"])
    # For each score, from the lowest: at most this percentage of new ones lies below it (Wilks 1941).
    ranks = np.arange(1, len(rejects) + 1)
    promises = 100 * betaincinv(ranks, len(rejects) + 1 - ranks, CONFIDENCE)
    kept = int(np.sum(promises <= max_escapes))
    reject_from = min([usual.reject_from, *rejects[max(0, kept - 1) :]])
    top = np.quantile(ok, 1 - max_escapes / 100, method="higher") if ok else 0
    review = usual.review[0] * reject_from / usual.reject_from, max(usual.review[1], math.nextafter(top, 1))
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
