"""Draws whole episodes, stratified by kind, category and sub-category."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from data_prep.flag_values import DEFAULT_SEED, includes
from eval_client.questions.row_file import RowFile, RowQuestion, twins_name

Strata = tuple[str, ...]


def sample(rows: RowFile, limit: int | None, seed: int = DEFAULT_SEED) -> RowFile:
    """A larger limit holds the episodes of a smaller one, so their answers are not paid for twice."""
    if limit is None or limit >= len(rows.episodes):
        return rows
    if includes(rows.control, "crossed"):  # Only whole twins hold a model that ignores the query to 50.
        limit = max(2, limit - limit % 2)
    return rows.only(in_fair_order(rows, seed).names[:limit])


def in_fair_order(rows: RowFile, seed: int = DEFAULT_SEED) -> RowFile:
    """Any start of it is a stratified sample, while a built file has one sub-category after another."""
    together = defaultdict(list)
    for episode in rows.episodes:
        together[_strata(episode)].append(episode)
    order = _interleaved(sorted(together), random.Random(seed))
    return replace(rows, episodes=tuple(episode for strata in order for episode in together[strata]))


def _strata(episode: Sequence[RowQuestion]) -> Strata:
    meta, answers = episode[0].row.meta, {question.truth for question in episode}
    if includes(meta.control, "crossed"):
        return meta.category, twins_name(meta.category, meta.episode)
    kind = "" if meta.choices else " ".join(sorted(answers))  # normal, sensitive or severe
    return kind, meta.category, meta.subcategory, meta.episode


def _interleaved(episodes: Sequence[Strata], generator: random.Random, depth: int = 0) -> list[Strata]:
    """Each stratum is spread evenly from a random offset, so that any start of the order has about its share."""
    if len(episodes) == 1:
        return list(episodes)
    strata = defaultdict(list)
    for episode in episodes:
        strata[episode[depth]].append(episode)
    placed = []
    for members in strata.values():
        offset = generator.random()
        inner = _interleaved(members, generator, depth + 1)
        placed += [((place + offset) / len(members), episode) for place, episode in enumerate(inner)]
    return [episode for _, episode in sorted(placed)]
