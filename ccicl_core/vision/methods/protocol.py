"""What every method does, and what it says about a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from ccicl_core.errors import CciclError
from ccicl_core.parallel import for_each
from ccicl_core.vision.pictures import Box, Example, Floats, Picture

# Why a person should look
CLOSE_CALL, UNFAMILIAR_DEFECT, UNLIKE_EXAMPLES = "close call", "unfamiliar defect", "unlike every example"


@dataclass(frozen=True)
class Region:
    box: Box
    area: int  # in pixels
    score: float  # as a picture's
    kind: str = ""  # of the example whose defect it is most like


@dataclass(frozen=True, eq=False)
class Prediction:
    score: float  # from 0 for OK to 1 for reject. A half is a reject: passing a bad part is the worse mistake.
    closest: Example
    review: str = ""  # why a person should look, whatever the score
    anomaly_map: Floats | None = None  # It covers the picture. Values over 1 are unusual for a clean example.
    regions: Sequence[Region] = ()  # the suspect places, the worst first
    defects: Sequence[Region] = ()  # those that it takes for defects, tolerated or not
    closest_box: Box | None = None  # around the closest example's defect
    doubt: str = ""  # about a model that was asked

    def with_max_area(self, pixels: int | None) -> Self:
        """A larger defect is a reject, whatever its kind."""
        if not (large := [region for region in self.defects if pixels and region.area > pixels]):
            return self
        others = [region for region in self.regions if region not in large]
        return replace(self, score=1.0, regions=[*(replace(region, score=1.0) for region in large), *others])


class Query(NamedTuple):
    read: Callable[[], Picture]  # Thousands of pictures do not fit in memory at once.
    without: str | None = None  # The examples of this group take no part.


class Method(Protocol):
    """Once it is fitted, several threads may predict with it at once."""

    reads_clips: bool = True
    needs_rejects: bool = True
    finds_regions: bool = False  # It then also learns from masks, and heeds `side`.
    side: int | None = None  # It is to look at as many pixels as such a square has. By default it chooses.
    close_call: tuple[float, float] = (0.3, 0.7)  # the scores at which a person should look
    notes: Sequence[str] = ()  # what its user should know about this fit

    @property
    def fingerprint(self) -> str:
        """Differs whenever the scores may: with the code, the weights and the precision."""

    def fit(self, examples: Sequence[Example]) -> Self: ...

    def predict(self, picture: Picture, without: str | None = None) -> Prediction: ...

    def predict_all(self, queries: Sequence[Query], counted: str, log: Path | None) -> list[Prediction | CciclError]:
        """`counted` names the progress bar. `log` is a folder for work that would be costly to do again."""
        outcomes = for_each(queries, lambda query: self.predict(query.read(), query.without), counted)
        return [outcome for _, outcome in outcomes]
