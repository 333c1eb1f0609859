"""Turns evidence into the chance that a region is a reject.

The shipped weights are only a prior. Variants of them are weighed by how well they judge the user's own examples, each
left out in turn. So the examples move the threshold, and say which cues to trust.
"""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ccicl_core.cache import short_hash
from ccicl_core.formats import Frozen
from ccicl_core.vision.methods.defect_match import design

WEIGHTS = Path(__file__).with_name("weights.json")
Numbers = NDArray[np.float64]
# Each variant multiplies the weights of the level, the constant, the whole picture and the region.
_SPREADS = np.random.default_rng(0).normal(size=(32, 4)) * (0.4, 0.4, 0.5, 0.5)
VARIANTS = np.exp(np.vstack([_SPREADS, -_SPREADS]))
DESIGN = short_hash(*(pair for pair in vars(design).items() if pair[0].isupper()))
MISLABELLED = 0.02  # No one example may rule a variant out.


class Evidence(NamedTuple):
    """By region, with a column for each weight of the same name. For fitting, there may be further axes in front."""

    presence: Numbers
    kind: Numbers
    familiarity: Numbers
    shown: Numbers  # whether the examples show tolerated defects, and whether they show rejects


class Weights(Frozen):
    presence: dict[str, float]  # that the region is a defect
    kind: dict[str, float]  # that it is more like the tolerated defects than like the rejected ones
    familiarity: dict[str, float]  # that it is like the tolerated ones at all

    def chances(self, evidence: Evidence) -> Numbers:
        """By region and variant: that it is a defect, and of no tolerated kind."""
        weights = np.tile([*self.presence.values()], (len(VARIANTS), 1))
        weights[:, : VARIANTS.shape[1]] *= VARIANTS
        is_defect = expit(evidence.presence @ weights.T)
        has_tolerated, has_rejects = evidence.shown[..., :1], evidence.shown[..., 1:]
        is_nearer = np.where(has_rejects, expit(evidence.kind @ [*self.kind.values()]), 1)
        is_tolerated = has_tolerated * is_nearer * expit(evidence.familiarity @ [*self.familiarity.values()])
        return np.asarray(is_defect * (1 - is_tolerated[..., None]))


class Fit(Frozen):
    """With only a few examples, the cues are worth other weights, and the examples cannot weigh the variants."""

    format: Literal[2] = 2
    fitted_on: tuple[str, ...]
    design: str = DESIGN  # under which it was fitted
    many: Weights
    few: Weights

    @classmethod
    def shipped(cls) -> "Fit":
        return cls.model_validate_json(WEIGHTS.read_bytes())


def log_likelihood(chances: Numbers, is_reject: bool | NDArray[np.bool_]) -> Numbers:
    """Of an example's label, by variant. Its worst region decides."""
    worst = chances.max(axis=-2)
    return np.asarray(np.log(np.where(is_reject, worst, 1 - worst) + MISLABELLED))
