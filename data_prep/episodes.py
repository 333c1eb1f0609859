"""An episode is a query with the three shots that it follows under every criterion (section 4.4)."""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, TypeVar

from data_prep.criteria import Kind
from data_prep.samples import Sample, Warn, grouped, seeded
from data_prep.spec import Category, Spec, Split

T = TypeVar("T")
ShotMatch = Literal["same", "any"]


@dataclass(frozen=True)
class Episode:
    name: str
    query: Sample
    shots: tuple[Sample, ...]


class _Pool:
    """The samples of one category and split, from which its shots are drawn."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.by_kind = grouped(samples, lambda sample: sample.kind)
        self.by_subcategory = grouped(samples, lambda sample: sample.subcategory)

    def _choices(self, query: Sample, kind: Kind, shot_match: ShotMatch) -> list[Sample]:
        if shot_match == "same" and kind is query.kind is Kind.SENSITIVE:
            return self.by_subcategory[query.subcategory]
        return self.by_kind.get(kind, [])

    def lacks(self, query: Sample, shot_match: ShotMatch) -> list[Kind]:
        """The kinds of shot that nothing outside the query's own group can supply."""
        return [
            kind
            for kind in Kind
            if all(sample.group == query.group for sample in self._choices(query, kind, shot_match))
        ]

    def shots(self, query: Sample, shot_match: ShotMatch, rng: random.Random) -> tuple[Sample, ...]:
        shots = []
        for kind in Kind:
            choices = self._choices(query, kind, shot_match)
            while (shot := rng.choice(choices)).group == query.group:
                pass
            shots.append(shot)
        rng.shuffle(shots)
        return tuple(shots)


def make_episodes(
    samples: Sequence[Sample],
    spec: Spec,
    split: Split,
    *,
    seed: int,
    shot_match: ShotMatch,
    limit: int | None,
    warn: Warn,
) -> list[Episode]:
    """The episodes of one split. A smaller `limit` gives a subset of a larger one's episodes."""
    queues: list[list[tuple[str, Sample]]] = []
    pools = {}
    for name, members in grouped(samples, lambda sample: sample.category).items():
        pool = pools[name] = _Pool(members)
        if missing := [kind for kind in Kind if kind not in pool.by_kind]:
            warn(f"{name}: no {split} episodes, because that split has no {' or '.join(missing)} image")
            continue
        candidates = {}
        for subcategory, images in pool.by_subcategory.items():
            usable = []
            for image in images:
                if lacking := pool.lacks(image, shot_match):
                    warn(f"{image.path}: not a query, because no other image or group can be its {lacking[0]} shot")
                else:
                    usable.append(image)
            seeded(seed, "queries", split, name, subcategory).shuffle(usable)
            candidates[subcategory] = [
                (f"{name}/{subcategory}/{number:03d}", image) for number, image in enumerate(usable)
            ]
        queues.append(_queries(candidates, spec.categories[name], split, severe_first=len(queues) % 2 == 1))

    episodes = [
        Episode(name, query, pools[query.category].shots(query, shot_match, seeded(seed, "shots", split, name)))
        for name, query in _take_turns(queues, 2)[:limit]
    ]
    return sorted(episodes, key=lambda episode: episode.name)


def _queries(candidates: Mapping[str, list[T]], category: Category, split: Split, *, severe_first: bool) -> list[T]:
    """One category's queries, sensitive and invariant in turn, so that every prefix is balanced too (section 4.5)."""
    lists: dict[Kind, list[list[T]]] = {kind: [] for kind in Kind}
    for tier, subcategory in category.subcategories():
        count = subcategory.wanted(split) if category.counted else None
        lists[Kind.of(tier)].append(candidates.get(subcategory.name, [])[:count])
    sensitive = _take_turns(lists[Kind.SENSITIVE])
    # Categories take turns to start with a severe query, or a small limit would leave only normal ones.
    order = (Kind.SEVERE, Kind.NORMAL) if severe_first else (Kind.NORMAL, Kind.SEVERE)
    invariant = _take_turns(_take_turns(lists[kind]) for kind in order)
    each = None if category.counted else min(len(sensitive), len(invariant))
    return _take_turns([sensitive[:each], invariant[:each]])


def _take_turns(lists: Iterable[list[T]], at_a_time: int = 1) -> list[T]:
    """Draw from each list in turn until all are used up."""
    chunked = ([items[start : start + at_a_time] for start in range(0, len(items), at_a_time)] for items in lists)
    return [item for chunks in zip_longest(*chunked) for chunk in chunks if chunk for item in chunk]
