"""Gathers the evidence on each suspect region: that it is a defect, and that it is of a tolerated kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccicl_core.vision.methods.defect_match.calibration import Evidence
from ccicl_core.vision.methods.defect_match.features import unit
from ccicl_core.vision.methods.defect_match.regions import Suspect
from ccicl_core.vision.pictures import Embeddings, Example, Floats

SHORTLIST = 8  # examples of each side are compared patch by patch, so that more of them cost no more time
CENTRING = 0.7  # So much of what the examples' defects share is taken from each descriptor.
RIDGE = 0.4
ENOUGH_EXAMPLES = 8  # Fewer cannot teach what a reject looks like beside an OK part.
MOST_RISE = 1.0  # Defects that stand out further than this above the clean level move the threshold no more.
UNLIKE, MOST_SAMPLED = 0.7, 30  # in residual ratio, against that of so many tolerated examples
SIZE_GAP = 1.3  # The examples teach a size if every rejected defect is so many times as large as every tolerated one.
LONE_LEVELS = (9.8, 8.2, 9.7)  # One example shows no variation, so those of typical parts stand in.
Chosen = NDArray[np.bool_]  # some of the examples


@dataclass(frozen=True, eq=False)
class Inspected:
    """A picture, with its suspect regions."""

    embeddings: Embeddings
    suspects: Sequence[Suspect]
    mean: Floats  # of its embeddings
    image_distance: float  # the broad level of what it has, or of what it lacks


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
        self._is_clean = np.isin(list(map(id, inspected)), list(map(id, clean)))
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
        self._ratios_among_tolerated = {
            place: self._least_ratio(
                self._vectors[place], self._is_tolerated & (self._groups != self._groups[place]), worst[place]
            )
            for place in np.flatnonzero(self._is_tolerated)[:MOST_SAMPLED]
        }

    def usual(self, without: str | None = None) -> Floats:
        """The clean examples' levels."""
        if len(set(self._groups)) == 1:
            return np.array(LONE_LEVELS, np.float32)
        clean = self._is_clean & (self._groups != without)
        return np.asarray(self._levels[clean if clean.any() else self._is_clean].mean(axis=0))

    def evidence(self, picture: Inspected, without: str | None) -> Evidence:
        kept = self._groups != without
        rejects, tolerated = kept & self._is_reject, kept & self._is_tolerated
        sides, usual = np.where(self._is_reject, 1, -1).astype(np.float32), self.usual(without)
        balanced = sides - (sides[kept].mean() if kept.any() else sides)
        as_a_whole = unit(picture.mean - self._means.mean(axis=0)) @ self._wholes.direction(balanced, kept)
        towards_reject = self._regions.direction(balanced, kept)
        between_kinds = self._defects.direction(sides[~self._is_clean], kept[~self._is_clean])
        defective = kept & ~self._is_clean
        rise = float(np.clip(self._levels[defective, 0].mean() - usual[0], 0, MOST_RISE)) if defective.any() else 0.0
        presence, tolerance = [], list[Sequence[Any]]()
        if tolerated.any():
            worst = self._centred(picture.suspects[0].descriptor)
            shown_by = [self._least_ratio(worst, side, picture.embeddings) for side in (tolerated, rejects)]
        for place, suspect in enumerate(picture.suspects):
            vector = self._centred(suspect.descriptor)
            learnt = np.array([as_a_whole, vector @ towards_reject]) * (len(self.examples) >= ENOUGH_EXAMPLES)
            presence.append([1, *learnt, rise, not rejects.any()])
            if not tolerated.any():
                tolerance.append([0.0] * 9)
                continue
            ours, theirs = (self._least_ratio(vector, side, suspect) for side in (tolerated, rejects))
            cosine = np.einsum("eij,ij->e", self._descriptors[tolerated], suspect.descriptor).max() / 3
            odder = max(0, suspect.levels[0] - self._levels[tolerated, 0].max())
            kind = [
                -vector @ between_kinds,
                theirs - ours,
                (shown_by[1] - shown_by[0]) * (not place),
                self._size_margin(suspect, tolerated, rejects),
            ]
            tolerance.append([*kind, 1, cosine, ours, odder, rejects.any()])
        levels = np.array([suspect.levels for suspect in picture.suspects]) - usual
        shown = np.array([tolerated.any(), rejects.any()], float)
        table = np.array(tolerance, float)
        return Evidence(levels, np.array(presence, float), table[:, :4], table[:, 4:], shown)

    def highest_ok_level(self, without: str | None) -> float:
        levels = self._levels[~self._is_reject & (self._groups != without), 0] - self.usual(without)[0]
        return float(levels.max(initial=0))

    def is_unlike_tolerated(self, suspect: Suspect, without: str | None) -> bool:
        """Whether the tolerated examples explain each other's defects far better than they explain this clear one."""
        tolerated = self._is_tolerated & (self._groups != without)
        among = [ratio for place, ratio in self._ratios_among_tolerated.items() if tolerated[place]]
        if len(among) < 2 or 2 * suspect.levels[0] < self._levels[tolerated, 0].mean() + self.usual(without)[0]:
            return False
        ours, theirs = self._least_ratio(self._centred(suspect.descriptor), tolerated, suspect), float(np.median(among))
        return min(0, ours) > max(theirs + UNLIKE, theirs / 2)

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
