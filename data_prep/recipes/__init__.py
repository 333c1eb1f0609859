"""A recipe makes the training episodes, and names the swift configs that train on them.

To ship one, write a module here that has a `RECIPE`, and add the module's name to `flag_values.RECIPES`.
"""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, Protocol

from ccicl_core.errors import DataError
from data_prep.episodes.episode import Episode
from data_prep.episodes.samples import Sample
from data_prep.flag_values import RECIPES, Prompt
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

    def episodes(self, usual: Sequence[Episode], samples: Sequence[Sample], options: BuildOptions) -> list[Episode]:
        """The training episodes, given the paper's usual ones and the samples of the training split."""


def takes_prompt(recipe: Recipe, prompt: Prompt) -> bool:
    """The default gives way to a recipe's own prompt, and any other must equal it."""
    return prompt in ("visual", recipe.shape().get("prompt", prompt))


def unfit_for_recipe(options: BuildOptions) -> str | None:
    """Why the recipe that they name cannot take these options."""
    recipe = recipe_named(options.recipe)
    if not recipe.reads_text and options.prompt == "text":
        return f"--recipe {options.recipe} compares the shots' images, and --prompt text has none"
    if recipe.draws_criteria and options.criteria != 2:
        return f"the recipe {options.recipe} draws its own criteria, so it cannot have three"
    if options.train_criterion and not recipe.is_trained:
        return f"the recipe {options.recipe} learns nothing from labels, so it cannot train on one criterion"
    return None


def shaped_for(options: BuildOptions, recipe: Recipe) -> BuildOptions:
    """With what that recipe's rows need. This loads a user's function."""
    if problem := unfit_for_recipe(options):
        raise DataError(problem)
    if not takes_prompt(recipe, options.prompt):
        raise DataError(f"the recipe {recipe.name} has its own prompt, so it takes no --prompt {options.prompt}")
    return options.checked(**{**options.model_dump(), **recipe.shape()})


def recipe_named(name: str) -> Recipe:
    """It runs no code of the user's, so it is safe for whatever a stored file names."""
    if name in RECIPES:
        recipe: Recipe = import_module(f"{__name__}.{name}").RECIPE
    else:
        recipe = import_module(f"{__name__}.function").FunctionRecipe(name)
    return recipe
