"""An episode is a query with the shots that it follows under every criterion (section 4.4)."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from ccicl_core.grouping import grouped, seeded, take_turns
from data_prep.episodes.samples import Sample
from data_prep.episodes.shots import Pool, TooFewError
from data_prep.flag_values import Split
from data_prep.options import BuildOptions
from data_prep.problems import Warn
from data_prep.specs.criteria import CRITERIA, Context, Kind, Label, Tier, label
from data_prep.specs.spec import Category, Spec

T = TypeVar("T")
_Pools = Mapping[tuple[str, str], Pool]  # by category and view


@dataclass(frozen=True)
class Episode:
    name: str
    query: Sample
    shots: Sequence[Sample]
    contexts: Sequence[Context]  # Each becomes a row.
    meta: Mapping[str, Any] = field(default_factory=dict, hash=False)  # a recipe's own keys, for those rows

    @classmethod
    def labelled(
        cls,
        name: str,
        query: Sample,
        shots: Sequence[Sample],
        criteria: Sequence[str],
        sides: Sequence[Container[str]] = (),
    ) -> Self:
        """By the samples' tiers, but for `sides`: the sub-categories that only A flags, and those that only B flags."""

        def label_of(sample: Sample, criterion: str) -> Label:
            for flagged_by, side in zip("AB", sides, strict=False):
                if sample.subcategory in side:
                    return "Yes" if flagged_by == criterion else "No"
            return label(sample.tier, criterion)

        contexts = tuple(
            Context(criterion, tuple(label_of(shot, criterion) for shot in shots), label_of(query, criterion))
            for criterion in criteria
        )
        return cls(name, query, shots, contexts)


def make_episodes(
    samples: Sequence[Sample], spec: Spec, split: Split, options: BuildOptions, warn: Warn
) -> list[Episode]:
    """The episodes of one split. A smaller limit gives a subset of a larger one's episodes.

    Queries are chosen and named without a look at the variant, so that the results of variants pair up.
    """
    pools = {key: Pool(group) for key, group in grouped(samples, lambda sample: (sample.category, sample.view)).items()}
    queues: list[list[tuple[str, Sample]]] = []
    tiers = {}
    for name, members in grouped(samples, lambda sample: sample.category).items():
        present = {sample.tier for sample in members}
        if missing := [kind for kind in Kind if kind not in map(Kind.of, present)]:
            warn(f"{name}: no {split} episodes, because that split has no {' or '.join(missing)} sample")
            continue
        tiers[name] = [tier for tier in Tier if tier in present]
        if options.criteria == 3 and (absent := set(Tier) - present):
            warn(f"{name}: two of its three criteria coincide, because its {split} split has no {min(absent)} sample")
        candidates = {
            subcategory: _candidates(samples, pools, split, options, warn)
            for subcategory, samples in grouped(members, lambda sample: sample.subcategory).items()
        }
        queues.append(_queries(candidates, spec.categories[name], split, severe_first=len(queues) % 2 == 1))

    criteria = [options.train_criterion] if split == "train" and options.train_criterion else CRITERIA[options.criteria]
    episodes = []
    unfilled: Counter[tuple[str, str]] = Counter()
    for name, query in take_turns(queues, 2)[: options.episodes]:
        pool, rng = pools[query.category, query.view], seeded(options.seed, "shots", split, name)
        try:
            shots = pool.shots(query, tiers[query.category], options, rng)
            episodes.append(Episode.labelled(name, query, shots, criteria))
        except TooFewError as place:
            unfilled[f"{query.category} ({query.view})" if query.view else query.category, str(place)] += 1
    for (where, tier), count in unfilled.items():
        warn(
            f"{where}: the {tier} tier is too small for {count:,} {split} episode(s), which are left out. "
            f"Each needs {options.shots // 3} such shot(s) from outside its query's group."
        )
    return sorted(episodes, key=lambda episode: episode.name)


def _candidates(
    samples: Sequence[Sample], pools: _Pools, split: Split, options: BuildOptions, warn: Warn
) -> list[tuple[str, Sample]]:
    """The samples of one sub-category that can be queries, in a seeded order, with their episodes' names."""
    category, subcategory = samples[0].category, samples[0].subcategory
    matchable, others = [], []
    for sample in samples:
        pool = pools[category, sample.view]
        lacking = pool.lacks(sample)
        if not lacking and pool.can_match(sample):
            matchable.append(sample)
        elif not lacking and options.shot_match == "any":
            others.append(sample)
        else:
            place = f"{lacking[0] if lacking else subcategory} shot{f' in the {sample.view} view' * bool(sample.view)}"
            warn(f"{sample}: not a query, because nothing outside its group can be its {place}")
    rng = seeded(options.seed, "queries", split, category, subcategory)
    rng.shuffle(matchable)
    rng.shuffle(others)
    return [(f"{category}/{subcategory}/{number:03d}", sample) for number, sample in enumerate(matchable + others)]


def _queries(candidates: Mapping[str, list[T]], category: Category, split: Split, *, severe_first: bool) -> list[T]:
    """One category's queries, sensitive and invariant in turn, so that every prefix is balanced too (section 4.5)."""
    lists: dict[Kind, list[list[T]]] = {kind: [] for kind in Kind}
    for tier, subcategory in category.subcategories():
        count = subcategory.wanted(split) if category.counted else None
        lists[Kind.of(tier)].append(candidates.get(subcategory.name, [])[:count])
    sensitive = take_turns(lists[Kind.SENSITIVE])
    # Categories take turns to start with a severe query, or a small limit would leave only normal ones.
    order = (Kind.SEVERE, Kind.NORMAL) if severe_first else (Kind.NORMAL, Kind.SEVERE)
    invariant = take_turns(take_turns(lists[kind]) for kind in order)
    each = None if category.counted else min(len(sensitive), len(invariant))
    return take_turns([sensitive[:each], invariant[:each]])
