"""What every method does, and what it says about a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
    has_defect: bool = False  # a tolerated one, or not
    closest_box: Box | None = None  # around the closest example's defect
    doubt: str = ""  # about a model that was asked


class Query(NamedTuple):
    read: Callable[[], Picture]  # Thousands of pictures do not fit in memory at once.
    without: str | None = None  # The examples of this group take no part.


class Method(Protocol):
    """Once it is fitted, several threads may predict with it at once."""

    reads_clips: bool = True
    needs_rejects: bool = True
    close_call: float = 0.2  # how near to a half a score must be for a person to look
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
