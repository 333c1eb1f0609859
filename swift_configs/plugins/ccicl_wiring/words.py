"""The directions in which a token of the last layer makes the model say what a reply needs."""

from dataclasses import dataclass
from typing import Any

import torch


@dataclass(frozen=True)
class Words:
    """Each direction has length 1, and only the first favours Yes or No."""

    to_yes: Any  # and away from No
    to_either: Any  # Yes and No, above every other word
    to_end: Any  # the end of the turn
    log_odds: float  # of Yes, for a token that points along `to_yes` alone

    @classmethod
    def find(cls, outputs: Any, yes: int, no: int, end: int) -> "Words":
        """`outputs` maps a unit token to the logits.

        A word's own row would raise its many neighbours as much as itself. Least squares raises it alone.
        """
        between = outputs[yes] - outputs[no]
        to_yes = between / between.norm()
        wanted = torch.stack([(outputs[yes] + outputs[no]) / 2, outputs[end]]) - outputs.mean(0)
        solved = torch.linalg.solve(outputs.T.cov().double(), torch.cat([to_yes[None], wanted]).T.double()).T.float()
        level = solved[1:] - torch.outer(solved[1:] @ to_yes, solved[0]) / (solved[0] @ to_yes)
        to_either, to_end = torch.nn.functional.normalize(level)
        return cls(to_yes, to_either, to_end, float(between.norm()) * len(between) ** 0.5)
