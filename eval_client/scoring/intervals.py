"""95% intervals and McNemar's test. The unit is the episode, since its rows are right or wrong together."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

Z = NormalDist().inv_cdf(0.975)
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Share:
    """How many episodes are right. Percentages are None where there is no episode."""

    right: int
    total: int

    @property
    def percent(self) -> float | None:
        return 100 * self.right / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's, which keeps its coverage at 0% and 100%, where a bootstrap has no width."""
        if not self.total:
            return None
        low, high = _wilson(self.right, self.total)
        return 100 * low, 100 * high

    def as_json(self) -> dict[str, Any]:
        return {"percent": self.percent, "interval": self.interval, "right": self.right, "total": self.total}


@dataclass(frozen=True)
class Difference:
    """Two models on the same episodes, counted by which of them is right."""

    both: int
    only_first: int
    only_second: int
    neither: int

    @property
    def total(self) -> int:
        return self.both + self.only_first + self.only_second + self.neither

    @property
    def first(self) -> Share:
        return Share(self.both + self.only_first, self.total)

    @property
    def second(self) -> Share:
        return Share(self.both + self.only_second, self.total)

    @property
    def points(self) -> float | None:
        """The second minus the first."""
        return 100 * (self.only_second - self.only_first) / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Newcombe's for paired shares (Statistics in Medicine, 1998; his method 10)."""
        if self.points is None:
            return None
        n, first, second = self.total, self.first.right, self.second.right
        margins = first * (n - first) * second * (n - second)
        excess = self.both * self.neither - self.only_first * self.only_second
        correlation = (max(0, excess - n / 2) if excess > 0 else excess) / math.sqrt(margins) if margins else 0
        (first_low, first_high), (second_low, second_high) = _wilson(first, n), _wilson(second, n)

        def reach(one: float, other: float) -> float:
            return 100 * math.sqrt(max(0, one**2 - 2 * correlation * one * other + other**2))

        return (
            self.points - reach(second / n - second_low, first_high - first / n),
            self.points + reach(second_high - second / n, first / n - first_low),
        )

    @property
    def p_value(self) -> float:
        """McNemar's exact test, two-sided: of the episodes that only one gets right, is the split that of a coin?"""
        flips, ways, tail = self.only_first + self.only_second, 1, 0
        for heads in range(min(self.only_first, self.only_second) + 1):
            tail += ways
            ways = ways * (flips - heads) // (heads + 1)
        return min(1.0, 2 * tail / (1 << flips))

    def as_json(self) -> dict[str, Any]:
        percents = {"first": self.first.percent, "second": self.second.percent, "points": self.points}
        return {**percents, "interval": self.interval, "p_value": self.p_value, **vars(self)}


def _wilson(right: int, total: int) -> tuple[float, float]:
    centre = (right + Z**2 / 2) / (total + Z**2)
    reach = Z * math.sqrt(right * (total - right) / total + Z**2 / 4) / (total + Z**2)
    return centre - reach if right else 0.0, centre + reach if right < total else 1.0
