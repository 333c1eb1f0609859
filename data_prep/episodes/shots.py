"""Draws the shots that a query follows (section 4.4)."""

import random
from collections import Counter
from collections.abc import Sequence

from ccicl_core.grouping import grouped
from data_prep.episodes.samples import Sample
from data_prep.options import BuildOptions
from data_prep.specs.criteria import Kind, Tier


class TooFewError(Exception):
    """A pool cannot fill the named place with different shots."""


class _Choices:
    """Samples from which one is drawn at random, but never of the query's group."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._samples = samples
        self._sizes = Counter(sample.group for sample in samples)
        # Drawing until the group differs would take ages where nearly all samples are of one.
        large = (group for group, size in self._sizes.items() if size > 0.95 * len(samples))
        self._outside = {group: [sample for sample in samples if sample.group != group] for group in large}

    def count(self, query: Sample) -> int:
        return len(self._samples) - self._sizes[query.group]

    def draw(self, query: Sample, taken: Sequence[Sample], rng: random.Random) -> Sample | None:
        """`taken` are the shots drawn from here already."""
        if self.count(query) <= len(taken):
            return None
        samples = self._outside.get(query.group, self._samples)
        while (shot := rng.choice(samples)).group == query.group or shot in taken:
            pass
        return shot


_NONE = _Choices([])


class Pool:
    """The samples of one category, split and view."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._kinds = {kind: _Choices(group) for kind, group in grouped(samples, lambda sample: sample.kind).items()}
        self._tiers = {tier: _Choices(group) for tier, group in grouped(samples, lambda sample: sample.tier).items()}
        self._names = {
            name: _Choices(group) for name, group in grouped(samples, lambda sample: sample.subcategory).items()
        }

    def lacks(self, query: Sample) -> list[Kind]:
        """The kinds of shot that nothing outside the query's own group can supply."""
        return [kind for kind in Kind if not self._kinds.get(kind, _NONE).count(query)]

    def can_match(self, query: Sample) -> bool:
        return query.kind is not Kind.SENSITIVE or self._names[query.subcategory].count(query) > 0

    def shots(
        self, query: Sample, tiers: Sequence[Tier], options: BuildOptions, rng: random.Random
    ) -> tuple[Sample, ...]:
        """One, two or three sets, shuffled. A set has a shot of each kind, or with three criteria of each of `tiers`.

        The sets are drawn one after another, so that more shots are the same shots and some more.
        """
        places: list[tuple[str, _Choices, bool]] = (
            [(tier, self._tiers.get(tier, _NONE), tier is query.tier) for tier in tiers]
            if options.criteria == 3
            else [(kind, self._kinds.get(kind, _NONE), kind is query.kind) for kind in Kind]
        )
        matched = options.shot_match == "same" and query.kind is Kind.SENSITIVE
        drawn: dict[str, list[Sample]] = {name: [] for name, _, _ in places}
        for _ in range(options.shots // 3):
            for name, choices, is_the_querys in places:
                shot = None
                if matched and is_the_querys:  # Once its sub-category is used up, the others of its place help out.
                    shot = self._names[query.subcategory].draw(query, drawn[name], rng)
                if not (shot := shot or choices.draw(query, drawn[name], rng)):
                    raise TooFewError(name)
                drawn[name].append(shot)
        shots = [shot for samples in drawn.values() for shot in samples]
        rng.shuffle(shots)
        return tuple(shots)


def draw_outside(samples: Sequence[Sample], count: int, groups: set[str], rng: random.Random) -> list[Sample]:
    """From outside `groups`. A few samples nearly always hold enough, which spares a pass over all for each query."""
    for size in (min(len(samples), 8 * count), len(samples)):
        if len(outside := [sample for sample in rng.sample(samples, size) if sample.group not in groups]) >= count:
            break
    return outside[:count]


def subcategory_pools(samples: Sequence[Sample]) -> dict[tuple[str, str], dict[str, list[Sample]]]:
    """By category and view, and then by sub-category."""
    pools = grouped(samples, lambda sample: (sample.category, sample.view))
    return {key: grouped(pool, lambda sample: sample.subcategory) for key, pool in pools.items()}
