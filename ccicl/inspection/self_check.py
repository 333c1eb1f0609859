"""Estimates the verdicts' accuracy by judging each example without it and its group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ccicl.inspection.examples import SIDES, Example
from ccicl.inspection.methods.decisions import Checked, Decision
from ccicl_core.grouping import grouped, seeded
from eval_client.scoring.intervals import Share

MOST_CHECKED = 100  # of each side
GUESSING, MOST_NAMED = 50, 10


def to_leave_out(examples: Sequence[Example], most: int = MOST_CHECKED) -> list[Example]:
    """No example, unless each side still has an example when any one group is gone."""
    sides = grouped(examples, lambda one: one.side).values()
    if any(len({one.group for one in some}) < 2 for some in sides):
        return []
    return [one for some in sides for one in seeded(0, "check").sample(some, min(len(some), most))]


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
    answered = [(one, outcome) for one, outcome in checked if isinstance(outcome, Decision) or outcome.has_reply]
    rights = {
        side: [
            isinstance(outcome, Decision) and outcome.verdict == side for one, outcome in answered if one.side == side
        ]
        for side in SIDES
    }
    return Accuracy(*(Share(sum(some), len(some)) for some in rights.values())) if all(rights.values()) else None


def mistakes_of(checked: Checked) -> list[Decision]:
    return [outcome for one, outcome in checked if isinstance(outcome, Decision) and outcome.verdict != one.side]


def in_words(checked: Checked) -> list[str]:
    if checked and all(one.side == "ok" for one, _ in checked):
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


def blind_spots(examples: Sequence[Example]) -> list[str]:
    """What no check on the examples can see."""
    kinds = sorted({one.kind for one in examples if one.side == "reject"})
    named = f" ({', '.join(kinds[:MOST_NAMED])}{', ...' * (len(kinds) > MOST_NAMED)})" if kinds and all(kinds) else ""
    unseen = (
        f"The examples say nothing about other kinds of defect than their own{named}, which may escape far more often."
        if kinds
        else "Without reject examples, nothing shows how many defects would escape."
    )
    lines = [f"{unseen} Test it on labelled parts with `ccicl criterion test`."]
    if len(examples[0].encoded.frames) > 1:
        lines.append(
            "Warning: nearest-shot ignores motion, and on real clips of fights it was no better than chance. "
            "No model was tried on them."
        )
    return lines
