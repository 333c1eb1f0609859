"""Says from a model's controls whether it reads the examples, counts their labels, or has too few episodes to tell."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from eval_client.questions.row_file import twins_name
from eval_client.scoring.comparison import compare, lead_over_blind, shared_episodes
from eval_client.scoring.intervals import SIGNIFICANCE, Difference, Share
from eval_client.scoring.results import Result

MIN_EPISODES = 16  # With fewer, a run of luck decides.
NEGLIGIBLE = 10  # Reading is ruled out when the interval allows it no more points than these.
# What can be had without reading, in percent:
WITHOUT_QUERY, COIN_FLIPS = 50, 25  # of crossed episodes
LUCKY_TWINS = 100 / 16  # of twins, both right
ONE_SHOT = 100 / 3  # of sensitive episodes, by copying a shot that is picked without a look


class Finding(StrEnum):
    READS = "reads the examples"
    PROBABLY = "probably reads the examples"
    PARTLY = "reads the examples in part"
    COUNTS = "counts labels"
    DOES_NOT = "does not read the examples"
    TOO_FEW = "has too few episodes to tell whether it reads the examples"


@dataclass(frozen=True)
class ControlFinding:
    model: str
    files: tuple[Path, ...]
    finding: Finding
    evidence: str

    @property
    def sentence(self) -> str:
        return f"{self.model} {self.finding}: {self.evidence}."

    def as_json(self) -> dict[str, Any]:
        return {"model": self.model, "finding": self.finding.name.lower(), "sentence": self.sentence}


def control_findings(results: Sequence[Result]) -> list[ControlFinding]:
    """One for each model's plain file that has controls, and for each crossed file that has no plain one."""
    found = []
    for model in dict.fromkeys(result.model for result in results):
        own = [result for result in results if result.model == model and result.outcomes]
        sets = [{None: plain, **group} for plain in own if not plain.control and (group := _controls_of(plain, own))]
        taken = [result for group in sets for result in group.values()]
        sets += [{"crossed": result} for result in own if result.control == "crossed" and result not in taken]
        for group in sets:
            found.append(ControlFinding(model, tuple(result.data for result in group.values()), *_weigh(group)))
    return found


def _controls_of(plain: Result, results: Sequence[Result]) -> dict[str | None, Result]:
    """By their names."""
    found: dict[str | None, Result] = {}
    for result in results:
        is_paired = result.control in ("blank-shots", "shuffled-labels") and shared_episodes(plain, result)
        is_crossed = result.control == "crossed" and plain.by_category().keys() & result.by_category().keys()
        if result.form == plain.form and (is_paired or is_crossed):
            found.setdefault(result.control, result)
    return found


def _weigh(results: dict[str | None, Result]) -> tuple[Finding, str]:
    """Crossed criteria decide where there are enough. Counting is named only once reading is ruled out."""
    tests = [
        _Crossed(results[name]) if name == "crossed" else _SpoiledShots(results[None], results[name])
        for name in ("crossed", "shuffled-labels", "blank-shots")
        if name in results
    ]
    if not (enough := [test for test in tests if test.episodes >= MIN_EPISODES]):
        return Finding.TOO_FEW, f"{tests[0].evidence}, and a finding needs at least {MIN_EPISODES}"
    first, spoiled = enough[0], [test for test in enough if isinstance(test, _SpoiledShots)]
    if first.shows_reading:
        if first in spoiled and spoiled[0].result.control == "blank-shots":
            return Finding.PROBABLY, f"{first.evidence}. Grey shots may only have upset it; shuffled-labels would tell"
        return Finding.READS, first.evidence
    if isinstance(first, _Crossed):
        if _low(first.twins) > LUCKY_TWINS:
            return Finding.PARTLY, f"{first.score}; but {first.twins_in_words}, where chance gets 1 in 16"
        if spoiled and spoiled[0].shows_reading and first.beats_coin_flips:
            return Finding.PARTLY, f"{spoiled[0].evidence}; but {first.evidence}"
    if not first.rules_out_reading:
        return Finding.TOO_FEW, first.evidence
    if counting := _counting(first, spoiled):
        return Finding.COUNTS, f"{counting}, and {first.evidence}"
    return Finding.DOES_NOT, first.evidence


def _counting(first: "_Crossed | _SpoiledShots", spoiled: Sequence["_SpoiledShots"]) -> str | None:
    """The evidence of a CS that stays when only the count is left, or that goes when the count does."""
    for test in spoiled:
        if _low(cs := test.result.shares.cs) > ONE_SHOT:
            return f"with {test.change} its CS is {_with_interval(cs)}"
    is_lost = spoiled and isinstance(first, _Crossed) and not first.beats_coin_flips
    if is_lost and _low(cs := spoiled[0].plain.shares.cs) > WITHOUT_QUERY:
        return f"where the majority label is right its CS is {_with_interval(cs)}"
    return None


class _Crossed:
    def __init__(self, result: Result) -> None:
        self.share, self.episodes = result.shares.overall, len(result.outcomes)
        twins = defaultdict(list)
        for outcome in result.outcomes:
            twins[twins_name(outcome.category, outcome.episode)].append(outcome.is_right)
        whole = [rights for rights in twins.values() if len(rights) == 2]
        self.twins = Share(sum(map(all, whole)), len(whole))
        self.shows_reading = _low(self.share) > WITHOUT_QUERY
        self.beats_coin_flips = _low(self.share) > COIN_FLIPS
        self._is_low = _high(self.share) < WITHOUT_QUERY
        # Only twins that are both right lift a score above 50, each percent of them by half a point.
        self.rules_out_reading = self._is_low or _high(self.twins) / 2 <= NEGLIGIBLE

    @property
    def score(self) -> str:
        scored = f"on {self.episodes:,} crossed episodes it scores {_with_interval(self.share)}"
        return f"{scored}, where ignoring the query can score {WITHOUT_QUERY}"

    @property
    def twins_in_words(self) -> str:
        pairs = f"{self.twins.right:,} of {self.twins.total:,} pairs"
        return f"of two queries after the same shots it gets both right in {pairs}"

    @property
    def evidence(self) -> str:
        return f"{self.score}; {self.twins_in_words}" if self.rules_out_reading and not self._is_low else self.score


class _SpoiledShots:
    """The plain episodes, with shots that have only their count left.

    A fall alone proves little, since a model that ignores the query can fall too. It must also beat the blind policies.
    """

    def __init__(self, plain: Result, result: Result) -> None:
        self.plain, self.result = plain, result
        self.change = "the shots blanked" if result.control == "blank-shots" else "the labels shuffled"
        self._gain = compare(result, plain).differences.overall
        self._lead = lead_over_blind(plain)
        self.episodes = self._gain.total
        both = self._gain, self._lead
        self.shows_reading = all(
            difference.only_second > difference.only_first and difference.p_value < SIGNIFICANCE for difference in both
        )
        self.rules_out_reading = min(map(_high, both)) <= NEGLIGIBLE

    @property
    def evidence(self) -> str:
        return (
            f"on {self.episodes:,} episodes it scores {_points(self._gain)} against itself with {self.change}, "
            f"and {_points(self._lead)} against the best blind policy"
        )


def _low(figure: Share | Difference) -> float:
    return (figure.interval or (0, 100))[0]


def _high(figure: Share | Difference) -> float:
    return (figure.interval or (0, 100))[1]


def _with_interval(share: Share) -> str:
    return f"{share.percent:.1f} (95% interval {_low(share):.1f} to {_high(share):.1f})"


def _points(change: Difference) -> str:
    return f"{change.points:+.1f} points (95% interval {_low(change):+.1f} to {_high(change):+.1f})"
