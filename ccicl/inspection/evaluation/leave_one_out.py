"""Estimates the verdicts' accuracy by judging each example without it and its group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ccicl.inspection.served_model import UnclearReply
from ccicl.inspection.settings import Settings
from ccicl.inspection.verdicts import Threshold, Verdict
from ccicl_core.errors import CciclError
from ccicl_core.grouping import grouped, seeded
from ccicl_core.vision.methods.protocol import Method, Prediction, Query
from ccicl_core.vision.pictures import SIDES, Example, Side
from eval_client.scoring.intervals import Share

MOST_CHECKED = 100  # of each side
GUESSING, MOST_NAMED = 50, 10
Outcomes = Sequence[tuple[Example, Prediction | CciclError]]
Checked = Sequence[tuple[Example, Verdict | CciclError]]


def predictions(method: Method, examples: Sequence[Example], settings: Settings, log: Path | None) -> Outcomes:
    """None, unless each side still has an example when any one group is gone."""
    sides = grouped(examples, lambda example: example.side).values()
    if any(len({example.group for example in side}) < 2 for side in sides):
        return []
    most = len(examples) if settings.max_escapes else MOST_CHECKED
    left_out = [example for side in sides for example in seeded(0, "check").sample(side, min(len(side), most))]
    queries = [Query(partial(getattr, example, "picture"), example.group) for example in left_out]
    return [
        (example, outcome.with_max_area(settings.max_area) if isinstance(outcome, Prediction) else outcome)
        for example, outcome in zip(left_out, method.predict_all(queries, "Examples checked", log), strict=True)
    ]


def verdicts(outcomes: Outcomes, threshold: Threshold) -> Checked:
    return [
        (example, outcome if isinstance(outcome, CciclError) else Verdict.of(example.picture, outcome, threshold, ""))
        for example, outcome in outcomes
    ]


def scores_by_side(outcomes: Outcomes) -> dict[Side, list[float]]:
    """Pictures of one part are not independent, so a group counts once, by its lowest score."""
    lowest: dict[Side, dict[str, float]] = {side: {} for side in SIDES}
    for example, outcome in outcomes:
        if isinstance(outcome, Prediction):
            lowest[example.side][example.group] = min(outcome.score, lowest[example.side].get(example.group, 1))
    return {side: list(scores.values()) for side, scores in lowest.items()}


@dataclass(frozen=True)
class Accuracy:
    """The mean of both sides' shares, so that one verdict for everything gets 50 however unequal the folders are."""

    ok: Share
    reject: Share

    @property
    def percent(self) -> float:
        return sum(side.percent or 0 for side in (self.ok, self.reject)) / 2

    @property
    def interval(self) -> tuple[float, float]:
        """95%. The two Wilson intervals are joined as Newcombe joins them for a difference."""
        reaches = [
            [abs(end - (side.percent or 0)) for end in side.interval or (0, 100)] for side in (self.ok, self.reject)
        ]
        down, up = (math.hypot(*pair) / 2 for pair in zip(*reaches, strict=True))
        return self.percent - down, self.percent + up

    @property
    def beats_guessing(self) -> bool:
        return self.interval[0] > GUESSING


def accuracy_of(checked: Checked) -> Accuracy | None:
    """A reply with no verdict counts as wrong. A failed request is no answer, and does not count."""
    rights: dict[Side, list[bool]] = {side: [] for side in SIDES}
    for example, outcome in checked:
        if isinstance(outcome, Verdict | UnclearReply):
            rights[example.side].append(isinstance(outcome, Verdict) and outcome.verdict == example.side)
    return Accuracy(*(Share(sum(side), len(side)) for side in rights.values())) if all(rights.values()) else None


def mistakes_of(checked: Checked) -> list[Verdict]:
    return [outcome for example, outcome in checked if isinstance(outcome, Verdict) and outcome.verdict != example.side]


def in_words(checked: Checked) -> list[str]:
    if checked and all(example.side == "ok" for example, _ in checked):
        return [
            f"Each judged by the others, {len(checked) - len(mistakes_of(checked)):,} of {len(checked):,} OK examples "
            "pass."
        ]
    if not (accuracy := accuracy_of(checked)):
        if checked:
            return ["Warning: the accuracy is unknown, as the endpoint gave too few replies about the examples."]
        return ["Warning: the accuracy is unknown. To estimate it, each folder needs two examples of different groups."]
    ok, reject, (low, high) = accuracy.ok, accuracy.reject, accuracy.interval
    words = (
        f"Each judged by the others, {ok.right:,} of {ok.total:,} OK examples and {reject.right:,} of {reject.total:,} "
        f"reject examples come out right: {accuracy.percent:.0f}% (95% interval {low:.0f} to {high:.0f}), "
        f"where guessing gets {GUESSING}%."
    )
    if accuracy.beats_guessing:
        return [words]
    return [
        words,
        "Warning: as far as these examples can show, that is no better than guessing. Do not rely on the "
        "verdicts. Add examples, check their folders, or --crop to the part that matters.",
    ]


def blind_spot(examples: Sequence[Example]) -> str:
    """What no check on the examples can see."""
    kinds = sorted({example.kind for example in examples if example.is_reject})
    named = f" ({', '.join(kinds[:MOST_NAMED])}{', ...' * (len(kinds) > MOST_NAMED)})" if kinds and all(kinds) else ""
    unseen = (
        f"The examples say nothing about other kinds of defect than their own{named}, which may escape far more often."
        if kinds
        else "Without reject examples, nothing shows how many defects would escape."
    )
    return f"{unseen} Test it on labelled parts with `ccicl criterion test`."
