"""Criterion Invariance (the paper's equation 4), Criterion Sensitivity (equation 5) and Overall."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from eval_client.scoring.intervals import Share

T = TypeVar("T")


@dataclass(frozen=True)
class Outcome:
    """One episode: its right answer and the model's, under each criterion. None is a reply with no Yes or No."""

    truths: tuple[str, ...]
    predictions: tuple[str | None, ...]
    episode: str = ""
    category: str = ""
    subcategory: str = ""
    query: str = ""  # a digest of its image
    is_choice: bool = False  # A multiple-choice question has a row for each turn of its options, and no criteria.
    is_flipped: bool = False  # A control has swapped Yes and No.

    @property
    def kind(self) -> frozenset[str]:
        """The right answers that it has, or would have without a swap: No if normal, Yes if severe, else both."""
        return frozenset({"Yes": "No", "No": "Yes"}[one] if self.is_flipped else one for one in self.truths)

    @property
    def is_sensitive(self) -> bool:
        return not self.is_choice and len(set(self.truths)) > 1

    @property
    def is_invariant(self) -> bool:
        return not self.is_choice and len(set(self.truths)) == 1

    @property
    def is_right(self) -> bool:
        """The product over criteria in both equations: 1 only if every prediction equals its truth.

        It is also MMBench's circular rule.
        """
        return self.predictions == self.truths


@dataclass(frozen=True)
class Measures(Generic[T]):
    """One figure for each set of episodes that is scored."""

    cs: T
    ci: T
    overall: T
    ci_normal: T
    ci_severe: T

    @classmethod
    def over(cls, outcomes: Sequence[Outcome], measure: Callable[[Sequence[Outcome]], T]) -> Self:
        invariant = [one for one in outcomes if one.is_invariant]
        return cls(
            ci=measure(invariant),  # equation 4
            cs=measure([one for one in outcomes if one.is_sensitive]),  # equation 5
            overall=measure(outcomes),
            ci_normal=measure([one for one in invariant if "No" in one.kind]),
            ci_severe=measure([one for one in invariant if "Yes" in one.kind]),
        )


@dataclass(frozen=True)
class Scores:
    """Percentages; None where there is no episode to take a share of."""

    cs: float | None
    ci: float | None
    overall: float | None
    n_sensitive: int
    n_invariant: int


def shares(outcomes: Sequence[Outcome]) -> Measures[Share]:
    return Measures.over(outcomes, lambda some: Share(sum(one.is_right for one in some), len(some)))


def score(outcomes: Iterable[Outcome]) -> Scores:
    found = shares(list(outcomes))
    return Scores(found.cs.percent, found.ci.percent, found.overall.percent, found.cs.total, found.ci.total)


def answer_pairs(outcomes: Iterable[Outcome]) -> dict[tuple[str | None, ...], int]:
    """Appendix C.4: how often each combination of answers was given to a sensitive query, the commonest first."""
    return dict(Counter(one.predictions for one in outcomes if one.is_sensitive).most_common())
