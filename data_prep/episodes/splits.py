"""Divides samples between train and test, so that the two share no group."""

from collections.abc import Sequence

from ccicl_core.grouping import grouped, seeded
from data_prep.episodes.samples import Sample
from data_prep.flag_values import SPLITS, Split
from data_prep.problems import Warn
from data_prep.specs.spec import Spec


def divide(samples: Sequence[Sample], spec: Spec, seed: int, warn: Warn) -> dict[Split, list[Sample]]:
    subcategories = {(name, sub.name): sub for name, _, sub in spec.subcategories()}
    shares = {key: spec.categories[key[0]].train_share(sub) for key, sub in subcategories.items()}
    by_subcategory = grouped(samples, lambda sample: (sample.category, sample.subcategory))
    side: dict[str, Split] = {}
    # Sub-categories that are wholly test come first and wholly train next, since their groups have no choice.
    for key in sorted(by_subcategory, key=lambda key: (shares[key] > 0, shares[key] < 1)):
        members, sub = by_subcategory[key], subcategories[key]
        settled = sum(side.get(sample.group) == "train" for sample in members)
        groups = [group for name, group in grouped(members, lambda sample: sample.group).items() if name not in side]
        seeded(seed, "split", *key).shuffle(groups)
        sizes = [len(group) for group in groups]
        chosen = _near(sizes, round(shares[key] * len(members)) - settled)
        if sub.train and sub.test:
            enough = range(max(0, sub.train - settled), len(members) - sub.test - settled + 1)
            if sum(sizes[number] for number in chosen) not in enough:
                chosen = _adding_up(sizes, enough) or chosen
        for number, group in enumerate(groups):
            side[group[0].group] = "train" if number in chosen else "test"

    splits: dict[Split, list[Sample]] = {split: [] for split in SPLITS}
    for sample in samples:
        if shares[sample.category, sample.subcategory] == 1 and side[sample.group] == "test":
            warn(f"{sample}: left out of training, because its group is in the test split")
        else:
            splits[side[sample.group]].append(sample)
    return splits


def _near(sizes: Sequence[int], room: int) -> set[int]:
    """Take each group with which the total is nearer to `room` than without."""
    chosen = set()
    for number, size in enumerate(sizes):
        if 2 * room >= size:
            chosen.add(number)
            room -= size
    return chosen


def _adding_up(sizes: Sequence[int], totals: range) -> set[int] | None:
    """Groups whose sizes add up to one of `totals`, which gives both splits their counts, if there are any."""
    last_added = {0: -1}  # for each total that can be reached
    for number, size in enumerate(sizes):
        for total in [total + size for total in last_added if total + size < totals.stop]:
            last_added.setdefault(total, number)
            if total in totals:
                chosen = set()
                while total:
                    chosen.add(last_added[total])
                    total -= sizes[last_added[total]]
                return chosen
    return None
