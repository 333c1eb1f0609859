"""Controls: test rows that are changed so that a model which does not read the examples gives itself away."""

from collections.abc import Sequence
from dataclasses import replace

from ccicl_core.grouping import seeded
from data_prep.flag_values import Control
from data_prep.specs.criteria import Context, Label

_OPPOSITE: dict[Label, Label] = {"Yes": "No", "No": "Yes"}


def relabelled(contexts: Sequence[Context], control: Control | None, seed: int, episode: str) -> Sequence[Context]:
    if control == "flipped-labels":
        return [
            replace(
                context, labels=tuple(_OPPOSITE[label] for label in context.labels), answer=_OPPOSITE[context.answer]
            )
            for context in contexts
        ]
    return _shuffled(contexts, seed, episode) if control == "shuffled-labels" else contexts


def _shuffled(contexts: Sequence[Context], seed: int, episode: str) -> list[Context]:
    """The labels change places, alike under every criterion, until none has them all right. The answers stay."""
    rng, places = seeded(seed, "labels", episode), list(range(len(contexts[0].labels)))
    while True:
        rng.shuffle(places)
        moved = [replace(context, labels=tuple(context.labels[place] for place in places)) for context in contexts]
        if all(context != before for context, before in zip(moved, contexts, strict=True)):
            return moved
