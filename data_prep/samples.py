"""A sample is one labelled image. This module removes copies and divides samples between the splits."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from data_prep.criteria import Kind, Tier
from data_prep.spec import SPLITS, Spec, Split

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
Warn = Callable[[str], None]


@dataclass(frozen=True)
class Sample:
    path: Path
    category: str
    subcategory: str
    tier: Tier
    digest: str  # of the file's bytes
    group: str  # a patient or a part; an image with none is a group of its own

    @property
    def kind(self) -> Kind:
        return Kind.of(self.tier)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def seeded(seed: int, *purpose: str) -> random.Random:
    """A generator for one purpose, so that one draw never shifts another."""
    return random.Random("/".join([str(seed), *purpose]))


def without_copies(samples: Sequence[Sample], warn: Warn) -> list[Sample]:
    """Keep one of a set of identical files, or none if they are labelled differently."""
    kept = []
    for first, *copies in grouped(samples, lambda sample: sample.digest).values():
        names = ", ".join(str(copy.path) for copy in copies)
        if any((copy.category, copy.subcategory) != (first.category, first.subcategory) for copy in copies):
            warn(f"{first.path}: left out, with {names}: the same image has different labels")
            continue
        if copies:
            warn(f"{names}: left out, as a copy of {first.path}")
        kept.append(first)
    return kept


def divide(samples: Sequence[Sample], spec: Spec, seed: int, warn: Warn) -> dict[Split, list[Sample]]:
    """Divide samples between train and test, so that the two share no group."""
    shares = {
        (name, sub.name): category.train_share(sub)
        for name, category in spec.categories.items()
        for _, sub in category.subcategories()
    }
    by_subcategory = grouped(samples, lambda sample: (sample.category, sample.subcategory))
    side: dict[str, Split] = {}
    # Sub-categories that are wholly test come first and wholly train next, since their groups have no choice.
    for key in sorted(by_subcategory, key=lambda key: (shares[key] > 0, shares[key] < 1)):
        members = by_subcategory[key]
        room = round(shares[key] * len(members)) - sum(side.get(sample.group) == "train" for sample in members)
        groups = [group for name, group in grouped(members, lambda sample: sample.group).items() if name not in side]
        seeded(seed, "split", *key).shuffle(groups)
        for group in groups:
            fits = 2 * room >= len(group)  # The share is then nearer with this group than without.
            side[group[0].group] = "train" if fits else "test"
            room -= len(group) if fits else 0

    splits: dict[Split, list[Sample]] = {split: [] for split in SPLITS}
    for sample in samples:
        if shares[sample.category, sample.subcategory] == 1 and side[sample.group] == "test":
            warn(f"{sample.path}: left out of training, because its group '{sample.group}' is in the test split")
        else:
            splits[side[sample.group]].append(sample)
    return splits
