"""Says how like each example's defect a picture's suspect place is."""

from collections.abc import Mapping, Sequence

import numpy as np

from ccicl_core.vision.methods.defect_match.anomaly_map import AnomalyMap, Encoded, nearest_distances
from ccicl_core.vision.methods.defect_match.calibration import Numbers
from ccicl_core.vision.methods.defect_match.memory_bank import outside
from ccicl_core.vision.pictures import Floats

SHORTLIST = 3  # of each side, so that the side with more examples is not favoured, and they cost no more time
CENTRING = 0.7  # So much of what all the examples' defects share is taken from each one's descriptor.
SAMPLED = 12  # tolerated examples show how alike such defects are, which a new one is measured against
STRIDE = 7  # Whole pictures are compared on every seventh patch, which takes in each row and column.
MEASURES, LOOK = 7, 2  # how many there are in a row, and which is the cosine of the two defects' descriptors


class Kinds:
    def __init__(self, suspects: Mapping[Encoded, AnomalyMap], clean: Sequence[Encoded]) -> None:
        self.suspects, self._centre = suspects, np.mean([shot.mean for shot in clean], axis=0)
        descriptors = _unit(
            np.reshape([one.descriptor for one in suspects.values()], (-1, len(self._centre))) - self._centre
        )
        self._shared = CENTRING * descriptors.sum(axis=0) / max(1, len(descriptors))
        self._descriptors = _unit(descriptors - self._shared)
        self._has_rejects = any(shot.is_reject for shot in suspects)
        self._expected = self._closeness([shot for shot in suspects if not shot.is_reject][:SAMPLED])

    def compare(self, picture: Encoded, suspect: AnomalyMap) -> tuple[list[Encoded], Numbers]:
        """The likest examples from outside the picture's group, and a row of measures for each."""
        descriptor = _unit(_unit(suspect.descriptor - self._centre) - self._shared)
        cosines = dict(zip(self.suspects, (self._descriptors @ descriptor).tolist(), strict=True))
        ranked = sorted(cosines, key=cosines.__getitem__, reverse=True)
        sides = ([shot for shot in ranked if shot.is_reject == side] for side in (True, False))
        likest = [shot for side in sides for shot in outside(picture.group, side, SHORTLIST)]
        rows = [
            (
                1,
                self._has_rejects,  # Without any, every bad part is of an unknown kind, so that is likelier.
                cosines[shot],
                suspect.residual_ratio(shot.embeddings) - self._expected,
                self.suspects[shot].residual_ratio(picture.embeddings) - self._expected,
                _unit(picture.mean - self._centre) @ _unit(shot.mean - self._centre),
                np.log(
                    nearest_distances(picture.embeddings[::STRIDE], shot.embeddings).mean()
                    / suspect.distances[::STRIDE].mean()
                ),
            )
            for shot in likest
        ]
        return likest, np.array(rows).reshape(-1, MEASURES)

    def _closeness(self, shots: Sequence[Encoded]) -> float:
        """What each one's likest fellow leaves of its defect, as a rule. It is 0 if they have nothing in common."""
        left = [
            min(
                (self.suspects[one].residual_ratio(other.embeddings) for other in outside(one.group, shots, SAMPLED)),
                default=0,
            )
            for one in shots
        ]
        return min(0, float(np.median(left or [0])))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6), np.float32)
