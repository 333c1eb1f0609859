"""Groups, interleaves and shuffles things, always in an order that can be repeated."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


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
