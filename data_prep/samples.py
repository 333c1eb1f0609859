"""A sample is one labelled image or clip. This module removes copies, and ties together what belongs together."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar

from data_prep.criteria import Kind, Tier
from data_prep.report import Warn
from data_prep.video import Span

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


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

    @property
    def kind(self) -> Kind:
        return Kind.of(self.tier)

    def __str__(self) -> str:
        return f"{self.path} ({self.span[0]:g} to {self.span[1]:g} s)" if self.span else str(self.path)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def take_turns(lists: Iterable[list[T]], at_a_time: int = 1) -> list[T]:
    """Draw from each list in turn until all are used up."""
    chunked = ([items[start : start + at_a_time] for start in range(0, len(items), at_a_time)] for items in lists)
    return [item for chunks in zip_longest(*chunked) for chunk in chunks if chunk for item in chunk]


def seeded(seed: int, *purpose: str) -> random.Random:
    """A generator for one purpose, so that one draw never shifts another."""
    return random.Random("/".join([str(seed), *purpose]))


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


def joined(ties: Sequence[Sequence[str]]) -> list[str]:
    """One name for each list of names, and the same for any lists that share a name, even through others."""
    leader: dict[str, str] = {}

    def find(name: str) -> str:
        while (above := leader.setdefault(name, name)) != name:
            leader[name] = leader[above]
            name = above
        return name

    for first, *others in ties:
        for other in others:
            leader[find(other)] = find(first)
    return [find(names[0]) for names in ties]
