"""Draws examples, and the pictures to judge by them."""

import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.defect_match.samples import GOOD, Product, Sample
from ccicl_core.grouping import seeded
from ccicl_core.vision.defects.matcher import Matcher
from ccicl_core.vision.defects.suspects import Shot

GOOD_EXAMPLES, DEFECT_EXAMPLES = 10, 3


@dataclass(frozen=True)
class Trial:
    examples: Sequence[Sample]
    queries: Sequence[Sample]
    criteria: Sequence[Collection[str]]  # the kinds that each tolerates, beside the good

    def matcher(self, tolerated: Collection[str]) -> Matcher:
        return Matcher([Shot(one.codes, is_reject(one, tolerated), one) for one in self.examples])


def is_reject(sample: Sample, tolerated: Collection[str]) -> bool:
    return sample.kind != GOOD and sample.kind not in tolerated


def drawn(product: Product, counts: Mapping[str, int], rng: random.Random) -> tuple[list[Sample], Product]:
    """The examples, and the rest. Of eight good pictures, only five are examples."""
    examples = [
        one
        for kind, count in counts.items()
        for one in rng.sample(product[kind], min(count, max(DEFECT_EXAMPLES, len(product[kind]) - DEFECT_EXAMPLES)))
    ]
    return examples, {kind: [one for one in some if one not in examples] for kind, some in product.items()}


def plain(product: Product, mild: str, severe: str, rng: random.Random, sets: int = 1) -> Trial:
    """The paper's episode, with a query of each kind."""
    examples, rest = drawn(product, dict.fromkeys([GOOD, mild, severe], sets), rng)
    return Trial(examples, [rng.choice(rest[kind]) for kind in (GOOD, mild, severe)], [(), (mild,)])


def crossed(product: Product, first: str, second: str, severe: str, rng: random.Random) -> Trial:
    """Twin episodes of the crossed control."""
    examples, rest = drawn(product, dict.fromkeys([GOOD, first, second, severe], 1), rng)
    return Trial(examples, [rng.choice(rest[kind]) for kind in (first, second)], [(first,), (second,)])


def by_folders(product: Product, criteria: Sequence[Collection[str]], rng: random.Random) -> Trial:
    examples, rest = drawn(product, dict.fromkeys(product, DEFECT_EXAMPLES) | {GOOD: GOOD_EXAMPLES}, rng)
    return Trial(examples, [one for some in rest.values() for one in some], criteria)


def crossed_trials(product: Product, tolerated: Sequence[str], name: str, count: int = 100) -> list[Trial]:
    """Two tolerated kinds are crossed, or any two where only one is tolerated."""
    rng, kinds, trials = seeded(0, "crossed", name), sorted(set(product) - {GOOD}), []
    for _ in range(count):
        pair = rng.sample(tolerated if len(tolerated) > 1 else kinds, 2)
        severe = [kind for kind in kinds if kind not in (tolerated if len(tolerated) > 1 else pair)]
        trials.append(crossed(product, pair[0], pair[1], rng.choice(severe), rng))
    return trials


def folder_trials(product: Product, tolerated: Sequence[str], name: str, count: int = 5) -> list[Trial]:
    return [by_folders(product, [(), tolerated], seeded(draw, "folders", name)) for draw in range(count)]
