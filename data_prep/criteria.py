"""Tiers of severity, and the criteria that turn a tier into a label (section 4.3)."""

from enum import StrEnum
from typing import Literal

Label = Literal["Yes", "No"]


class Tier(StrEnum):
    NORMAL = "normal"
    MINOR = "minor"
    MODERATE = "moderate"
    SEVERE = "severe"


# The tiers that each criterion answers Yes to: A tolerates nothing, B everything short of severe.
CRITERIA = {
    "A": frozenset({Tier.MINOR, Tier.MODERATE, Tier.SEVERE}),
    "B": frozenset({Tier.SEVERE}),
}


def label(tier: Tier, criterion: str) -> Label:
    return "Yes" if tier in CRITERIA[criterion] else "No"


class Kind(StrEnum):
    """The three subsets of section 4.4. Every context holds one shot of each."""

    NORMAL = "normal"
    SENSITIVE = "in-between"
    SEVERE = "severe"

    @classmethod
    def of(cls, tier: Tier) -> "Kind":
        return {Tier.NORMAL: cls.NORMAL, Tier.SEVERE: cls.SEVERE}.get(tier, cls.SENSITIVE)
