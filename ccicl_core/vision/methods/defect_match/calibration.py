"""Weighs the evidence on a picture, with a dozen fitted numbers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from ccicl_core.formats import Frozen

WEIGHTS = Path(__file__).with_name("weights.json")
Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Evidence:
    presence: Numbers  # that the picture has a defect
    likeness: Numbers  # that the defect is an example's: a row for each of some defective examples
    rejects: NDArray[np.bool_]  # which of those are rejects


class Weights(Frozen):
    format: Literal[1] = 1
    fitted_on: tuple[str, ...]
    presence: tuple[float, ...]
    likeness: tuple[float, ...]

    @classmethod
    def shipped(cls) -> "Weights":
        return cls.model_validate_json(WEIGHTS.read_bytes())

    def of_defect(self, evidence: Evidence) -> Numbers:
        """Like the next two, a chance. They also take stacks of evidence, for fitting."""
        return np.asarray(expit(evidence.presence @ self.presence))

    def of_kinds(self, evidence: Evidence) -> Numbers:
        """That a defect is of each example's kind. What is missing from 1 is the chance of an unknown kind."""
        scores = evidence.likeness @ self.likeness
        unknown = np.zeros((*scores.shape[:-1], 1))
        return np.asarray(softmax(np.concatenate([scores, unknown], axis=-1), axis=-1))[..., :-1]

    def of_reject(self, evidence: Evidence) -> Numbers:
        """There is a defect, and it is of no tolerated kind."""
        tolerated = (self.of_kinds(evidence) * ~evidence.rejects).sum(axis=-1)
        return np.asarray(self.of_defect(evidence) * (1 - tolerated))
