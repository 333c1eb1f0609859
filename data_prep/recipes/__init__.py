"""A recipe makes the training episodes, and names the swift configs that train on them.

To ship one, write a module here that has a `RECIPE`, and add the module's name to `flag_values.RECIPES`.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from data_prep.flag_values import RECIPES, Prompt

if TYPE_CHECKING:
    from data_prep.episodes.episode import Episode
    from data_prep.episodes.samples import Sample
    from data_prep.options import BuildOptions


class Recipe(Protocol):
    name: str  # of its adapter, and in folders' names
    title: str  # in reports
    config: str  # It trains with swift_configs/CONFIG_MODEL.yaml.
    caveat: str | None  # what a report says beside its scores
    reads_text: bool  # Its adapters can answer rows that have no pictured shots.
    draws_criteria: bool  # Its episodes have criteria of their own, not the spec's.
    is_computed: bool  # wiring.py sets its adapter's first weights, so LoRA's settings are fixed.
    is_trained: bool  # by gradient descent

    def shape(self) -> Mapping[str, Any]:
        """The build options that its rows need. Its adapters are tested on rows with the same."""

    def episodes(
        self, usual: Sequence["Episode"], samples: Sequence["Sample"], options: "BuildOptions"
    ) -> list["Episode"]:
        """The training episodes, given the paper's usual ones and the samples of the training split."""


def takes_prompt(recipe: Recipe, prompt: Prompt) -> bool:
    """The default gives way to a recipe's own prompt, and any other must equal it."""
    return prompt in ("visual", recipe.shape().get("prompt", prompt))


def recipe_named(name: str) -> Recipe:
    """It runs no code of the user's, so it is safe for whatever a stored file names."""
    if name in RECIPES:
        recipe: Recipe = import_module(f"{__name__}.{name}").RECIPE
    else:
        recipe = import_module(f"{__name__}.function").FunctionRecipe(name)
    return recipe
