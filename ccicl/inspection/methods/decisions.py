"""What every method of judging does, and the decision that it gives on a picture."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from ccicl.inspection.examples import Example, Side
from ccicl.inspection.pictures import Encoded, Picture
from ccicl_core.vision.defects.matcher import Finding

Case = TypeVar("Case")
# Why a person should look
CLOSE_CALL, NEW_KIND, FOREIGN = "close call", "unfamiliar defect", "unlike every example"


@dataclass(frozen=True)
class Decision:
    picture: Picture
    verdict: Side
    score: float  # from 0 for OK to 1 for reject
    closest: Example
    lean: float  # the score by the examples alone, without a model
    review: str = ""
    # These two come from defect-match only.
    finding: Finding | None = None
    closeup: bytes | None = None  # of the defect, if it saw one
    doubt: str | None = None  # about the model that was asked

    @property
    def certainty(self) -> tuple[float, float]:
        """Where a model gives only Yes or No, the verdicts that the nearest examples dispute are the least certain."""
        towards = 1 if self.verdict == "reject" else -1
        return towards * (self.score - 0.5), towards * (self.lean - 0.5)

    @property
    def kind(self) -> str:
        return "" if self.review in (NEW_KIND, FOREIGN) else self.closest.kind

    @property
    def is_example(self) -> bool:
        return self.picture.digest == self.closest.digest


@dataclass(frozen=True)
class NoVerdict:
    cause: str
    has_reply: bool


Attempt = Decision | NoVerdict
Checked = Sequence[tuple[Example, Attempt]]


class Log(NamedTuple):
    """Where a model's replies go, with the pictures that it is sent."""

    folder: Path
    is_kept: bool


@contextmanager
def log_beside(table: Path | None) -> Iterator[Log]:
    with tempfile.TemporaryDirectory() as scratch:
        yield Log(table.with_name(f"{table.stem}-answers") if table else Path(scratch), bool(table))


class Method(Protocol[Case]):
    """It has studied the examples when it is made. Several threads may use it at once."""

    def look(self, new: Encoded, log: Log, without: str | None = None) -> Case:
        """The work on this CPU, in which the examples of the group `without` take no part. The result is small."""

    def decide(self, cases: Sequence[Case], log: Log) -> Sequence[Attempt]: ...
