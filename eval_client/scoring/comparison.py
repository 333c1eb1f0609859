"""The paired difference of two results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ccicl_core.errors import EvalError
from eval_client.scoring.intervals import SIGNIFICANCE, Difference
from eval_client.scoring.results import Result
from eval_client.scoring.scores import Measures, Outcome, Scores, score


@dataclass(frozen=True)
class Comparison:
    first: Result = field(repr=False)
    second: Result = field(repr=False)
    differences: Measures[Difference]
    baselines: dict[str, Scores] = field(repr=False)  # on the paired episodes

    @property
    def unpaired(self) -> tuple[int, int]:
        """How many scored episodes of the first, and of the second, the other lacks."""
        paired = self.differences.overall.total
        return len(self.first.outcomes) - paired, len(self.second.outcomes) - paired

    def as_json(self) -> dict[str, Any]:
        return {
            "first": self.first.as_json(),
            "second": self.second.as_json(),
            "differences": {name: lead.as_json() for name, lead in vars(self.differences).items()},
            "unpaired": self.unpaired,
            "blind_baselines": {name: vars(scores) for name, scores in self.baselines.items()},
        }


def compare(first: Result, second: Result) -> Comparison:
    """Pairs the episodes that have the same name, query image and kind. Their shots and prompts may differ."""
    if not (shared := shared_episodes(first, second)):
        raise EvalError(
            f"{first.model} on {first.data} and {second.model} on {second.data} have no scored episode in common. "
            "Builds with another seed or image size have other queries."
        )
    paired = [outcome for outcome in first.outcomes if _pairing(outcome) in shared]
    others = {_pairing(outcome): outcome for outcome in second.outcomes}
    return Comparison(
        first,
        second,
        Measures.over(
            paired, lambda outcomes: difference(outcomes, [others[_pairing(outcome)] for outcome in outcomes])
        ),
        {
            name: score(outcome for outcome in blind if _pairing(outcome) in shared)
            for name, blind in first.blind.items()
        },
    )


def shared_episodes(first: Result, second: Result) -> set[object]:
    return {*map(_pairing, first.outcomes)} & {*map(_pairing, second.outcomes)}


def difference(first: Sequence[Outcome], second: Sequence[Outcome]) -> Difference:
    counts = Counter((outcome.is_right, other.is_right) for outcome, other in zip(first, second, strict=True))
    return Difference(counts[True, True], counts[True, False], counts[False, True], counts[False, False])


def lead_over_blind(result: Result) -> Difference:
    return difference(result.blind[result.best_blind], result.outcomes)


def beats_blind(lead: Difference) -> str:
    if lead.only_second <= lead.only_first:
        return "no"
    return "yes" if lead.p_value < SIGNIFICANCE else "too few to tell"


def _pairing(outcome: Outcome) -> object:
    return outcome.episode, outcome.query, outcome.kind
