"""The real products that defect-match is measured on, and how a score on them is stated."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from benchmarks.defect_match.samples import Sample
from ccicl_core.grouping import grouped
from eval_client.scoring.intervals import Share

# Each one's folder, and the kinds that the lenient criterion tolerates. Those of bottle, capsule and screw are
# CC-Bench's, and the others are model-labelled.
PARTS = {
    "mvtec/bottle": ["contamination"],
    "mvtec/capsule": ["scratch", "faulty_imprint", "squeeze"],
    "mvtec/screw": ["scratch_neck", "scratch_head"],
    "mvtec/transistor": ["bent_lead", "damaged_case"],
    "mvtec/leather": ["glue", "color"],
    "parts/fryum": ["different_colour_spot", "similar_colour_spot", "small_scratches", "burnt"],
    "parts/tire": ["contamination"],
}
LEAVES = {"leaves/grape": ["leaf_blight", "black_rot"]}
FITTED_ON = ["parts/fryum", "leaves/apple", "leaves/corn"]
STAND_IN = "parts/tire"  # for a product that the shipped fit has seen

Table = Sequence[Sequence[object]]  # with its head


@dataclass(frozen=True)
class Score:
    percent: float
    low: float
    high: float

    @classmethod
    def of(cls, outcomes: Iterable[tuple[Sample, bool]]) -> "Score":
        """A picture that is judged in several draws counts once towards the interval."""
        each = [statistics.mean(one for _, one in some) for some in grouped(outcomes, lambda pair: pair[0]).values()]
        return cls(100 * sum(each) / len(each), *Share(round(sum(each)), len(each)).interval or (0, 100))

    @classmethod
    def mean(cls, scores: Sequence["Score"]) -> "Score":
        middle = statistics.mean(one.percent for one in scores)
        down = math.hypot(*(one.percent - one.low for one in scores)) / len(scores)
        up = math.hypot(*(one.high - one.percent for one in scores)) / len(scores)
        return cls(middle, middle - down, middle + up)

    def __str__(self) -> str:
        return f"{self.percent:.0f} ({self.low:.0f} to {self.high:.0f})"
