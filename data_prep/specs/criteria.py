"""Tiers of severity, and the criteria that turn a tier into a label (section 4.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

Label = Literal["Yes", "No"]


class Tier(StrEnum):
    NORMAL = "normal"
    MINOR = "minor"
    MODERATE = "moderate"
    SEVERE = "severe"


# The tiers that each criterion answers Yes to: A tolerates nothing, B everything short of severe.
FLAGGED = {
    "A": frozenset({Tier.MINOR, Tier.MODERATE, Tier.SEVERE}),
    "M": frozenset({Tier.MODERATE, Tier.SEVERE}),  # the medium tolerance of ablation 2
    "B": frozenset({Tier.SEVERE}),
}
CRITERIA = {2: ("A", "B"), 3: ("A", "M", "B")}


def label(tier: Tier, criterion: str) -> Label:
    return "Yes" if tier in FLAGGED[criterion] else "No"


@dataclass(frozen=True)
class Context:
    """An episode under one criterion: its shots' labels, and the right answer."""

    criterion: str
    labels: Sequence[Label]
    answer: Label
    rationale: str = ""  # what a training row's target says before the answer


class Kind(StrEnum):
    """The three subsets of section 4.4. Every context holds a shot of each."""

    NORMAL = "normal"
    SENSITIVE = "in-between"
    SEVERE = "severe"

    @classmethod
    def of(cls, tier: Tier) -> "Kind":
        return _KINDS.get(tier, cls.SENSITIVE)


_KINDS = {Tier.NORMAL: Kind.NORMAL, Tier.SEVERE: Kind.SEVERE}
