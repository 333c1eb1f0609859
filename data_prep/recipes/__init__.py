"""A recipe makes the training episodes, and has the swift configs swift_configs/NAME_MODEL.yaml.

To add one, write a module here that has a `RECIPE`, and add the module's name to `flag_values.RecipeName`.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from data_prep.episodes.episode import Episode
    from data_prep.episodes.samples import Sample
    from data_prep.options import BuildOptions


class Recipe(Protocol):
    title: str  # in reports
    caveat: str | None  # what a report says beside its scores
    reads_text: bool  # Its adapters can answer rows that have no pictured shots.
    draws_criteria: bool  # Its episodes have criteria of their own, not the spec's.
    uses_gradients: bool  # If not, the adapter is computed, and the optimiser's and LoRA's settings are fixed.

    def episodes(
        self, usual: Sequence["Episode"], samples: Sequence["Sample"], options: "BuildOptions"
    ) -> list["Episode"]:
        """The training episodes, given the paper's usual ones and the samples of the training split."""


def recipe_named(name: str) -> Recipe:
    recipe: Recipe = import_module(f"{__name__}.{name}").RECIPE
    return recipe
