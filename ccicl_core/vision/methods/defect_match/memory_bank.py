"""Works out which OK examples are clean, and compares pictures with those."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import islice

import numpy as np

from ccicl_core.parallel import map_all
from ccicl_core.vision.methods.defect_match.anomaly_map import (
    AnomalyMap,
    Encoded,
    nearest_distances,
    smoothed,
    top_k_scores,
)
from ccicl_core.vision.pictures import Floats

NEAREST = 8  # A picture is compared with this many clean examples, so more examples cost no more time.
PEERS, AGREEING = 10, 0.3  # A patch is ordinary if this share of so many other examples has one like it.
BROAD_SHARE = 0.3  # of an example's oddness is its broad level, and the rest is its peak
PLAINEST, MARGIN = 0.25, 0.1  # This share of the OK examples is taken for clean, and any that is hardly odder.
ADMITTED = 2.5  # So is any whose levels are within so many spreads of theirs.
USUAL_SPREAD, PRIOR_WEIGHT = 0.15, 2  # of a level, and for how many examples that guess counts


class MemoryBank:
    def __init__(self, shots: Sequence[Encoded]) -> None:
        self.shots, self._means = shots, np.array([shot.mean for shot in shots])

    def nearest(self, picture: Encoded) -> list[Encoded]:
        """As a whole, which mostly means in pose. None is of the picture's group."""
        order = np.argsort(np.linalg.norm(self._means - picture.mean, axis=1), kind="stable")
        return outside(picture.group, (self.shots[place] for place in order), NEAREST)

    def study(self, shot: Encoded, everyone: Sequence[Encoded]) -> AnomalyMap:
        """The only clean example can be compared only with the defective ones."""
        return AnomalyMap.of(shot.embeddings, [one.embeddings for one in self.nearest(shot) or _peers(shot, everyone)])


def find_clean(shots: Sequence[Encoded]) -> MemoryBank:
    """The plainest quarter of the OK examples, and those in which a comparison with that quarter finds nothing."""
    ok = [shot for shot in shots if not shot.is_reject]
    if len(ok) == 1:
        return MemoryBank(ok)
    odd = np.array(map_all(ok, lambda shot: _oddness(shot, _peers(shot, shots)), "Examples compared"))
    is_plain = odd <= np.quantile(odd, PLAINEST, method="lower") + (MARGIN if len(ok) > 2 else 0)
    plain = MemoryBank([shot for shot, kept in zip(ok, is_plain, strict=True) if kept])
    if len(ok) == 2:
        return plain
    levels = np.array(map_all(ok, lambda shot: plain.study(shot, shots).levels, "Examples compared"))
    limit = levels[is_plain].mean(axis=0) + ADMITTED * spread_of(levels[is_plain])
    return MemoryBank([shot for shot, kept in zip(ok, is_plain | (levels <= limit).all(axis=1), strict=True) if kept])


def spread_of(levels: Floats) -> Floats:
    """Their standard deviation, drawn towards the usual one where they are few."""
    squares = ((levels - levels.mean(axis=0)) ** 2).sum(axis=0)
    return np.asarray(
        np.sqrt((squares + PRIOR_WEIGHT * USUAL_SPREAD**2) / (len(levels) - 1 + PRIOR_WEIGHT)), np.float32
    )


def outside(group: Hashable, shots: Iterable[Encoded], most: int) -> list[Encoded]:
    return list(islice((shot for shot in shots if shot.group != group), most))


def _peers(shot: Encoded, everyone: Sequence[Encoded]) -> list[Encoded]:
    return outside(shot.group, everyone, PEERS) or [one for one in everyone if one is not shot][:PEERS] or [shot]


def _oddness(shot: Encoded, peers: Sequence[Encoded]) -> float:
    """A patch is ordinary if several other pictures have one like it, even where they are defective elsewhere."""
    distances = np.sort([nearest_distances(shot.embeddings, peer.embeddings) for peer in peers], axis=0)
    levels = top_k_scores(smoothed(distances[: max(1, int(AGREEING * len(peers)))].mean(axis=0)))
    return float(levels @ [1 - BROAD_SHARE, BROAD_SHARE])
