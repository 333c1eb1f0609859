"""Crossed criteria: one of two in-between sub-categories is flagged under A, and the other under B.

Both contexts have the same images and as many Yes as No, so counting labels earns nothing. Episodes come as twins, with
the same shots and a query from each of the two, so a model that ignores the query is right on one of them at most.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

from ccicl_core.grouping import grouped, seeded, take_turns
from data_prep.episodes.episode import Episode
from data_prep.episodes.samples import Sample
from data_prep.episodes.shots import draw_outside
from data_prep.options import BuildOptions
from data_prep.problems import Warn
from data_prep.specs.criteria import Kind
from data_prep.specs.spec import Category, Spec

NEEDS = "two in-between sub-categories, a normal and a severe one, with shots from outside the queries' groups"


def crossed_episodes(samples: Sequence[Sample], spec: Spec, options: BuildOptions, warn: Warn) -> list[Episode]:
    """A smaller limit gives a subset of a larger one's episodes. An odd one is rounded down."""
    queues = []
    for name, members in grouped(samples, lambda sample: sample.category).items():
        views = grouped(members, lambda sample: sample.view).values()
        twins = take_turns(list(_twins(pool, spec.categories[name], options)) for pool in views)
        if not twins:
            warn(f"{name}: no crossed episodes, which need {NEEDS}")
        queues.append(
            [
                [
                    Episode.labelled(
                        f"{name}/{query.subcategory}/crossed-{number:03d}", query, shots, "AB", _sides(queries)
                    )
                    for query in queries
                ]
                for number, (queries, shots) in enumerate(twins)
            ]
        )
    chosen = take_turns(queues)[: None if options.episodes is None else options.episodes // 2]
    return [episode for twins in chosen for episode in twins]


def _sides(queries: Sequence[Sample]) -> tuple[frozenset[str], ...]:
    return tuple(frozenset([query.subcategory]) for query in queries)


def _twins(
    pool: Sequence[Sample], category: Category, options: BuildOptions
) -> Iterator[tuple[list[Sample], tuple[Sample, ...]]]:
    """Two queries and their shots. The pairs of sub-categories take turns, and no sample is a query twice."""
    by_kind, by_name = grouped(pool, lambda sample: sample.kind), grouped(pool, lambda sample: sample.subcategory)
    rng = seeded(options.seed, "crossed", pool[0].category, pool[0].view)
    waiting = {
        sub.name: rng.sample(by_name[sub.name], len(by_name[sub.name]))[: sub.test or None]
        for tier, sub in category.subcategories()
        if Kind.of(tier) is Kind.SENSITIVE and sub.name in by_name
    }
    pairs = list(combinations(waiting, 2))
    rng.shuffle(pairs)
    sets = options.shots // 3
    while pairs := [pair for pair in pairs if all(waiting[name] for name in pair)]:
        pair = pairs.pop(0)
        pairs.append(pair)
        queries = [waiting[name].pop() for name in pair]
        groups = {query.group for query in queries}
        places = [by_kind.get(Kind.NORMAL, []), by_kind.get(Kind.SEVERE, []), *(by_name[name] for name in pair)]
        drawn = [draw_outside(place, sets, groups, rng) for place in places]
        if all(len(samples) == sets for samples in drawn):
            shots = [shot for samples in drawn for shot in samples]
            rng.shuffle(shots)
            yield queries, tuple(shots)
