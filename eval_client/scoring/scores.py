"""Criterion Invariance (the paper's equation 4), Criterion Sensitivity (equation 5) and Overall."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

from data_prep.rows import Shot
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
    shots: tuple[tuple[Shot, ...], ...] = ()  # under each criterion
    logprobs: tuple[Mapping[str, float] | None, ...] = ()  # of the answers, under each criterion, if the model gave any

    @property
    def kind(self) -> frozenset[str]:
        """The right answers that it has, or would have without a swap: No if normal, Yes if severe, else both."""
        return frozenset({"Yes": "No", "No": "Yes"}[truth] if self.is_flipped else truth for truth in self.truths)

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
        invariant = [outcome for outcome in outcomes if outcome.is_invariant]
        return cls(
            ci=measure(invariant),  # equation 4
            cs=measure([outcome for outcome in outcomes if outcome.is_sensitive]),  # equation 5
            overall=measure(outcomes),
            ci_normal=measure([outcome for outcome in invariant if "No" in outcome.kind]),
            ci_severe=measure([outcome for outcome in invariant if "Yes" in outcome.kind]),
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
    return Measures.over(outcomes, lambda outcomes: Share(sum(outcome.is_right for outcome in outcomes), len(outcomes)))


def score(outcomes: Iterable[Outcome]) -> Scores:
    found = shares(list(outcomes))
    return Scores(found.cs.percent, found.ci.percent, found.overall.percent, found.cs.total, found.ci.total)


def answer_pairs(outcomes: Iterable[Outcome]) -> dict[tuple[str | None, ...], int]:
    """Appendix C.4: how often each combination of answers was given to a sensitive query, the commonest first."""
    return dict(Counter(outcome.predictions for outcome in outcomes if outcome.is_sensitive).most_common())
