"""Gathers the evidence on each suspect region: that it is a defect, and that it is of a tolerated kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ccicl_core.vision.methods.defect_match.calibration import Evidence, Numbers
from ccicl_core.vision.methods.defect_match.design import (
    CENTRING,
    CLEAR,
    ENOUGH_EXAMPLES,
    EXPLAINED,
    LONE_LEVELS,
    MOST_RISE,
    RIDGE,
    SIZE_GAP,
    UNLIKE,
)
from ccicl_core.vision.methods.defect_match.features import unit
from ccicl_core.vision.methods.defect_match.regions import Suspect
from ccicl_core.vision.pictures import Embeddings, Example, Floats

SHORTLIST = 8  # examples of each side are compared patch by patch, so that more of them cost no more time
MOST_SAMPLED = 30  # tolerated examples are compared with each other
Chosen = NDArray[np.bool_]  # some of the examples


@dataclass(frozen=True, eq=False)
class Inspected:
    """A picture, with its suspect regions."""

    embeddings: Embeddings
    suspects: Sequence[Suspect]
    mean: Floats  # of its embeddings
    image_distance: float  # the broad level of what it has, or of what it lacks


def joint_level(levels: Floats) -> Floats:
    """Of the three cues, which are on the last axis. The fine one counts alone, and the others only with it."""
    return np.asarray(np.maximum(levels[..., 0], levels.mean(axis=-1)))


class Ridge:
    """Kernel ridge regression, from which any examples can be left out without fitting it again."""

    def __init__(self, vectors: Floats) -> None:
        self._vectors = vectors
        self._inverse = np.linalg.inv(vectors @ vectors.T + RIDGE * np.eye(len(vectors), dtype=np.float32))

    def direction(self, targets: Floats, kept: Chosen) -> Floats:
        duals, gone = self._inverse @ (targets * kept), np.flatnonzero(~kept)
        duals -= self._inverse[:, gone] @ np.linalg.solve(self._inverse[np.ix_(gone, gone)], duals[gone])
        return np.asarray(duals @ self._vectors)


class Kinds:
    def __init__(self, inspected: Mapping[Example, Inspected], clean: Sequence[Example]) -> None:
        self.examples, self._inspected = list(inspected), list(inspected.values())
        self._groups = np.array([example.group for example in inspected])
        self._is_reject = np.array([example.is_reject for example in inspected])
        self._is_clean = np.array(list(map(set(clean).__contains__, inspected)))
        self._sides = np.where(self._is_reject, 1, -1).astype(np.float32)
        worst = [picture.suspects[0] for picture in self._inspected]
        self._levels = np.array([np.max([s.levels for s in picture.suspects], axis=0) for picture in self._inspected])
        self._shares = np.array([suspect.share for suspect in worst])
        self._descriptors = np.array([suspect.descriptor for suspect in worst])
        defective = self._descriptors[~self._is_clean]
        self._shared = CENTRING * defective.sum(axis=0) / (len(defective) + 0.5)
        self._vectors, self._means = self._centred(self._descriptors), np.array([p.mean for p in self._inspected])
        self._wholes = Ridge(unit(self._means - self._means.mean(axis=0)))
        self._regions, self._defects = Ridge(self._vectors), Ridge(self._vectors[~self._is_clean])
        self._is_tolerated = ~self._is_reject & ~self._is_clean
        rises = self._levels[self._is_tolerated, 0] - self.usual()[0]
        self.tolerated_rise = float(np.median(rises)) if len(rises) else 0.0

    def usual(self, without: str | None = None) -> Floats:
        """The clean examples' levels."""
        if len(set(self._groups)) == 1:
            return np.array(LONE_LEVELS, np.float32)
        clean = self._is_clean & (self._groups != without)
        return np.asarray(self._levels[clean if clean.any() else self._is_clean].mean(axis=0))

    def evidence(self, picture: Inspected, without: str | None) -> Evidence:
        kept = self._groups != without
        rejects, tolerated = kept & self._is_reject, kept & self._is_tolerated
        presence, shown = self._presence(picture, without), np.array([tolerated.any(), rejects.any()], float)
        if not tolerated.any():
            return Evidence(presence, np.zeros((len(presence), 5)), np.zeros((len(presence), 5)), shown)
        between_kinds = self._defects.direction(self._sides[~self._is_clean], kept[~self._is_clean])
        worst = self._centred(picture.suspects[0].descriptor)
        has_ok, has_reject = (self._least_ratio(worst, side, picture.embeddings) for side in (tolerated, rejects))
        kind, familiarity = [], []
        for place, suspect in enumerate(picture.suspects):
            vector, size = self._centred(suspect.descriptor), self._size_margin(suspect, tolerated, rejects)
            by_ok, by_reject = (self._least_ratio(vector, side, suspect) for side in (tolerated, rejects))
            cosine = np.einsum("eij,ij->e", self._descriptors[tolerated], suspect.descriptor).max() / 3
            odder = max(0, suspect.levels[0] - self._levels[tolerated, 0].max())
            kind.append([1, -vector @ between_kinds, by_reject - by_ok, (has_reject - has_ok) * (not place), size])
            familiarity.append([1, cosine, by_ok, odder, rejects.any()])
        return Evidence(presence, np.array(kind, float), np.array(familiarity, float), shown)

    def _presence(self, picture: Inspected, without: str | None) -> Numbers:
        kept, usual = self._groups != without, self.usual(without)
        balanced = self._sides - (self._sides[kept].mean() if kept.any() else self._sides)
        balanced *= len(self.examples) >= ENOUGH_EXAMPLES
        whole = unit(picture.mean - self._means.mean(axis=0)) @ self._wholes.direction(balanced, kept)
        towards_reject, no_rejects = self._regions.direction(balanced, kept), not (kept & self._is_reject).any()
        # Tolerated defects alone do not say how faint a bad one may be.
        rise = 0 if no_rejects else np.clip(self._levels[kept & ~self._is_clean, 0].mean() - usual[0], 0, MOST_RISE)
        own = [(joint_level(s.levels - usual), self._centred(s.descriptor) @ towards_reject) for s in picture.suspects]
        return np.array([[level, 1, whole, region, rise, no_rejects] for level, region in own], float)

    def is_unlike_tolerated(self, evidence: Evidence, without: str | None) -> Chosen:
        """By region: whether it is a clear defect, and less like the tolerated ones than they are like each other."""
        tolerated = self._descriptors[self._is_tolerated & (self._groups != without)][:MOST_SAMPLED]
        if len(tolerated) < 2:
            return np.zeros(len(evidence.presence), bool)
        among = np.sort(np.einsum("aij,bij->ab", tolerated, tolerated) / 3)[:, -2]  # The last is with itself.
        is_clear = evidence.presence[:, 0] > max(CLEAR, self.tolerated_rise / 2)
        cosine, residual_ratio = evidence.familiarity[:, 1:3].T
        return np.asarray(is_clear & (cosine < np.median(among) - UNLIKE) & (residual_ratio > EXPLAINED))

    def closest(
        self, picture: Inspected, suspect: Suspect | None, is_reject: bool, without: str | None
    ) -> tuple[Example, float]:
        """The example whose defect is most like this one, by preference of that side; and their cosine.

        Without a suspect or a defective example, it is the clean one that is most like the whole picture.
        """
        kept = self._groups != without
        if suspect and (defective := kept & ~self._is_clean).any():
            cosines = self._vectors @ self._centred(suspect.descriptor)
            place = np.where(defective, cosines + 0.3 * (self._is_reject == is_reject), -9).argmax()
            return self.examples[place], float(cosines[defective].max())
        distances = np.linalg.norm(self._means - picture.mean, axis=1) + 1e6 * ~kept + 1e9 * ~self._is_clean
        return self.examples[distances.argmin()], 0.0

    def _centred(self, descriptors: Floats) -> Floats:
        centred = unit(np.asarray(descriptors - self._shared, np.float32))
        return np.asarray(centred.reshape(*descriptors.shape[:-2], -1) / np.float32(3**0.5))

    def _least_ratio(self, vector: Floats, chosen: Chosen, ours: Suspect | Embeddings) -> float:
        """How well the best of these examples explains our region; or how well our picture explains one's defect."""
        places = np.flatnonzero(chosen)[np.argsort(-self._vectors[chosen] @ vector)[:SHORTLIST]]
        others = [self._inspected[place] for place in places]
        if isinstance(ours, Suspect):
            return min((ours.residual_ratio(other.embeddings) for other in others), default=0.0)
        return min((other.suspects[0].residual_ratio(ours) for other in others), default=0.0)

    def _size_margin(self, suspect: Suspect, tolerated: Chosen, rejects: Chosen) -> float:
        """How far below the size that the examples teach it is, if they teach one."""
        if min(tolerated.sum(), rejects.sum()) < 2:
            return 0.0
        largest, smallest = self._shares[tolerated].max(), self._shares[rejects].min()
        margin = np.log(np.sqrt(largest * smallest) / suspect.share).clip(-1, 1)
        return float(margin) if smallest >= SIZE_GAP * largest else 0.0
