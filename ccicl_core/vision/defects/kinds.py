"""Says how like each example's defect a picture's suspect place is."""

from collections.abc import Mapping, Sequence

import numpy as np

from ccicl_core.vision.defects.clean import outside
from ccicl_core.vision.defects.decision import Numbers
from ccicl_core.vision.defects.suspects import Shot, Suspect, gaps
from ccicl_core.vision.dinov2 import Floats

SHORTLIST = 3  # of each side, so that the side with more examples is not favoured, and they cost no more time
CENTRING = 0.7  # So much of what all the examples' defects share is taken from each one's look.
SAMPLED = 12  # tolerated examples show how alike such defects are, which a new one is measured against
STRIDE = 7  # Whole pictures are compared on every seventh patch, which takes in each row and column.
MEASURES, LOOK = 7, 2  # how many there are in a row, and which is the cosine of the two defects' looks


class Kinds:
    def __init__(self, suspects: Mapping[Shot, Suspect], clean: Sequence[Shot]) -> None:
        self.suspects, self._centre = suspects, np.mean([shot.mean for shot in clean], axis=0)
        looks = _unit(np.reshape([one.look for one in suspects.values()], (-1, len(self._centre))) - self._centre)
        self._shared = CENTRING * looks.sum(axis=0) / max(1, len(looks))
        self._looks = _unit(looks - self._shared)
        self._has_rejects = any(shot.is_reject for shot in suspects)
        self._expected = self._closeness([shot for shot in suspects if not shot.is_reject][:SAMPLED])

    def compare(self, picture: Shot, suspect: Suspect) -> tuple[list[Shot], Numbers]:
        """The likest examples from outside the picture's group, and a row of measures for each."""
        look = _unit(_unit(suspect.look - self._centre) - self._shared)
        cosines = dict(zip(self.suspects, (self._looks @ look).tolist(), strict=True))
        ranked = sorted(cosines, key=cosines.__getitem__, reverse=True)
        sides = ([shot for shot in ranked if shot.is_reject == side] for side in (True, False))
        likest = [shot for side in sides for shot in outside(picture.group, side, SHORTLIST)]
        rows = [
            (
                1,
                self._has_rejects,  # Without any, every bad part is of an unknown kind, so that is likelier.
                cosines[shot],
                suspect.left_by(shot.codes) - self._expected,
                self.suspects[shot].left_by(picture.codes) - self._expected,
                _unit(picture.mean - self._centre) @ _unit(shot.mean - self._centre),
                np.log(gaps(picture.codes[::STRIDE], shot.codes).mean() / suspect.distances[::STRIDE].mean()),
            )
            for shot in likest
        ]
        return likest, np.array(rows).reshape(-1, MEASURES)

    def _closeness(self, shots: Sequence[Shot]) -> float:
        """What each one's likest fellow leaves of its defect, as a rule. It is 0 if they have nothing in common."""
        left = [
            min((self.suspects[one].left_by(other.codes) for other in outside(one.group, shots, SAMPLED)), default=0)
            for one in shots
        ]
        return min(0, float(np.median(left or [0])))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6), np.float32)
