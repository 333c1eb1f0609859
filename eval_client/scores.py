"""Criterion Invariance (the paper's equation 4), Criterion Sensitivity (equation 5) and Overall."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    """One episode: its right answer and the model's, under each criterion. None is a reply with no Yes or No."""

    truths: tuple[str, ...]
    predictions: tuple[str | None, ...]

    @property
    def is_sensitive(self) -> bool:
        return len(set(self.truths)) > 1

    @property
    def is_right(self) -> bool:
        """The product over criteria in both equations: 1 only if every prediction equals its truth."""
        return self.predictions == self.truths


@dataclass(frozen=True)
class Scores:
    """Percentages; None where there is no episode to take a share of."""

    cs: float | None
    ci: float | None
    overall: float | None
    n_sensitive: int
    n_invariant: int


def score(outcomes: Iterable[Outcome]) -> Scores:
    episodes = list(outcomes)
    sensitive = [episode for episode in episodes if episode.is_sensitive]
    invariant = [episode for episode in episodes if not episode.is_sensitive]
    return Scores(
        ci=_percent_right(invariant),  # equation 4
        cs=_percent_right(sensitive),  # equation 5
        overall=_percent_right(episodes),
        n_sensitive=len(sensitive),
        n_invariant=len(invariant),
    )


def accuracy(outcomes: Iterable[Outcome]) -> Scores:
    """Of multiple-choice questions. By MMBench's circular rule, one must be right in every turn of its options."""
    return Scores(cs=None, ci=None, overall=_percent_right(list(outcomes)), n_sensitive=0, n_invariant=0)


def _percent_right(episodes: Sequence[Outcome]) -> float | None:
    return 100 * sum(episode.is_right for episode in episodes) / len(episodes) if episodes else None
