"""A verdict, and the threshold that makes one of a method's prediction."""

from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from ccicl.inspection.likeness import Glance
from ccicl_core.formats import Frozen
from ccicl_core.vision.methods.protocol import CLOSE_CALL, Prediction, Region
from ccicl_core.vision.pictures import Box, Floats, Picture, Side

COLUMNS = ["path", "verdict", "score", "closest", "review", "kind", "box", "criterion", "time", "regions"]


class Threshold(Frozen):
    """In the method's own scores."""

    reject_from: float = Field(ge=0, lt=1)
    review: tuple[float, float]  # from, and up to

    @classmethod
    def usual(cls, close_call: tuple[float, float], reject_from: float | None = None) -> Self:
        """The close calls move with the threshold."""
        (low, high), at = close_call, reject_from or 0.5
        return cls(reject_from=at, review=(2 * low * at, 1 - 2 * (1 - high) * (1 - at)))

    def stretched(self, score: float) -> float:
        """So that the boundary is at a half, also after rounding."""
        if score < self.reject_from:
            return min(round(0.5 * score / self.reject_from, 4), 0.4999)
        return round(0.5 + 0.5 * (score - self.reject_from) / (1 - self.reject_from), 4)


@dataclass(frozen=True)
class Verdict:
    path: Path
    verdict: Side
    score: float  # from 0 for OK to 1 for reject
    closest: Path  # the example that it is most like
    review: str  # why a person should look
    kind: str  # that example's
    box: Box | None  # the worst region's
    criterion: str
    time: datetime = field(compare=False)
    map: Floats | None = field(compare=False, repr=False)  # how unusual each part of the picture is
    regions: tuple[Region, ...]  # in pixels of the whole picture, the worst first
    warning: str  # how it differs from the examples, or what was lost in decoding
    digest: str = field(repr=False)  # Copies of a picture share it.
    glance: Glance = field(compare=False, repr=False)
    prediction: Prediction = field(compare=False, repr=False)

    @classmethod
    def of(cls, picture: Picture, prediction: Prediction, threshold: Threshold, criterion: str) -> Self:
        score, (low, high) = threshold.stretched(prediction.score), threshold.review
        regions = tuple(
            replace(region, box=_moved(region.box, *picture.crop[:2]), score=threshold.stretched(region.score))
            for region in prediction.regions
        )
        return cls(
            path=picture.path,
            verdict="reject" if score >= 0.5 else "ok",
            score=score,
            closest=prediction.closest.picture.path,
            review=picture.warning or prediction.review or (CLOSE_CALL if low <= prediction.score < high else ""),
            kind="" if prediction.review else prediction.closest.kind,
            box=regions[0].box if regions else None,
            criterion=f"{criterion} (doubt about the model: {prediction.doubt})" if prediction.doubt else criterion,
            time=datetime.now().astimezone(),
            map=prediction.anomaly_map,
            regions=regions,
            warning=picture.warning,
            digest=picture.digest,
            glance=Glance.at(picture),
            prediction=prediction,
        )

    @property
    def certainty(self) -> tuple[float, bool]:
        """Where a model gives only Yes or No, the verdicts that the closest example disputes are the least certain."""
        return abs(self.score - 0.5), self.verdict == self.prediction.closest.side

    @property
    def is_example(self) -> bool:
        return self.digest == self.prediction.closest.picture.digest

    def as_json(self) -> dict[str, Any]:
        texts = {"path": str(self.path), "closest": str(self.closest), "time": self.time.isoformat("T", "milliseconds")}
        return {name: getattr(self, name) for name in COLUMNS} | texts | {"regions": list(map(asdict, self.regions))}


def unjudged_record(path: Path, cause: str, criterion: str) -> dict[str, Any]:
    """With a verdict's columns. A part that was not seen must not pass."""
    return dict.fromkeys(COLUMNS) | {
        "path": str(path),
        "verdict": "reject",
        "score": 1.0,
        "review": f"not judged: {cause.removeprefix(f'{path}: ')}",
        "criterion": criterion,
        "time": datetime.now().astimezone().isoformat("T", "milliseconds"),
    }


def _moved(box: Box, left: int, top: int) -> Box:
    return box[0] + left, box[1] + top, box[2] + left, box[3] + top
