"""A sample is one labelled image or clip. Copies of one picture count once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ccicl_core.grouping import grouped
from ccicl_core.images import Levels
from ccicl_core.video import Span
from data_prep.problems import Warn
from data_prep.specs.criteria import Kind, Tier


@dataclass(frozen=True, slots=True)
class Sample:
    path: Path
    category: str
    subcategory: str
    tier: Tier
    digest: str  # of the file, and of a clip's place in it
    group: str  # a patient, a part or a source video; an image with none is a group of its own
    content: str = ""  # a digest of the pixels, which a copy in another format shares
    view: str = ""
    span: Span | None = None  # A clip has one.
    levels: Levels | None = None  # its category's, if it has more than 8 bits
    state: str = field(default="", compare=False)  # of the file, when it was read

    @property
    def kind(self) -> Kind:
        return Kind.of(self.tier)

    def __str__(self) -> str:
        return f"{self.path} ({self.span[0]:g} to {self.span[1]:g} s)" if self.span else str(self.path)


def without_copies(samples: Sequence[Sample], warn: Warn) -> list[Sample]:
    """Keep one of a set of identical pictures, or none if they are labelled differently."""
    kept = []
    for first, *copies in grouped(samples, lambda sample: sample.content or sample.digest).values():
        if any((copy.category, copy.subcategory) != (first.category, first.subcategory) for copy in copies):
            warn(f"{first}: left out, since its copies have other labels: {', '.join(map(str, copies))}")
            continue
        for copy in copies:
            warn(f"{copy}: left out, as a copy of {first}")
        kept.append(first)
    return kept
