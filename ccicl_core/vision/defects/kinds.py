"""Says how like each example's defect a picture's suspect place is."""

from collections.abc import Mapping, Sequence

import numpy as np

from ccicl_core.vision.defects.clean import outside
from ccicl_core.vision.defects.decision import Numbers
from ccicl_core.vision.defects.suspects import Shot, Suspect, gaps
from ccicl_core.vision.dinov2 import Floats

SHORTLIST = 3  # of each side, so that the side with more examples is not favoured, and they cost no more time
CENTRING = 0.7  # So much of what all the examples' defects share is taken from each one's look.
MEASURES = 6
STRIDE = 7


class Kinds:
    def __init__(self, suspects: Mapping[Shot, Suspect], clean: Sequence[Shot]) -> None:
        self.suspects, self._centre = suspects, np.mean([shot.mean for shot in clean], axis=0)
        looks = _unit(np.reshape([one.look for one in suspects.values()], (-1, len(self._centre))) - self._centre)
        self._shared = CENTRING * looks.sum(axis=0) / max(1, len(looks))
        self._looks = _unit(looks - self._shared)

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
                cosines[shot],
                suspect.left_by(shot.codes),
                self.suspects[shot].left_by(picture.codes),
                _unit(picture.mean - self._centre) @ _unit(shot.mean - self._centre),
                np.log(gaps(picture.codes[::STRIDE], shot.codes).mean() / suspect.distances[::STRIDE].mean()),
            )
            for shot in likest
        ]
        return likest, np.array(rows).reshape(-1, MEASURES)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6), np.float32)
