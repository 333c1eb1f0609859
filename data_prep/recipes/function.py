"""A user's own Python function as the recipe. docs/extending.md says what it gets and gives."""

import json
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from typing import Any, get_args

from ccicl_core.commands import FUNCTION
from ccicl_core.errors import DataError
from ccicl_core.grouping import seeded
from ccicl_core.users_code import error_in_words, load_function
from data_prep.episodes.episode import Episode
from data_prep.episodes.samples import Sample
from data_prep.flag_values import RECIPES
from data_prep.options import BuildOptions
from data_prep.rows import Meta
from data_prep.specs.criteria import Label


class RecipeError(DataError, ValueError):
    """As a ValueError, pydantic adds its place in a plan."""


class FunctionRecipe:
    config = "mct"
    reads_text, draws_criteria, is_computed, is_trained = True, False, False, True

    def __init__(self, address: str) -> None:
        self._address = address
        self._module, _, self.name = address.removeprefix(FUNCTION).rpartition(":")
        if not (address.startswith(FUNCTION) and self._module and self.name.isidentifier()):
            raise RecipeError(f"no recipe '{address}'; choose {', '.join(RECIPES)} or {FUNCTION}FILE.py:FUNCTION")
        if self.name in RECIPES:
            raise RecipeError(f"{address}: one of our recipes is called {self.name}; rename the function")
        self.title = self.name
        self.caveat: str | None = f"The recipe {self.name} is a Python function, and not the paper's."

    @cached_property
    def _function(self) -> Any:
        try:
            return load_function(self._module, self.name)
        except (Exception, SystemExit) as error:
            raise DataError(f"{self._address} cannot be loaded: {error_in_words(error)}") from error

    def shape(self) -> Mapping[str, Any]:
        shape = {key: getattr(self._function, key) for key in ("turns", "prompt") if hasattr(self._function, key)}
        try:
            BuildOptions.checked(**shape)
        except DataError as error:
            raise DataError(f"{self._address}: {error}") from error
        return shape

    def episodes(self, usual: Sequence[Episode], samples: Sequence[Sample], options: BuildOptions) -> list[Episode]:
        if not usual:
            return []
        function, known = self._function, set(samples)
        try:
            made = list(function(list(usual), list(samples), seeded(options.seed, "recipe")))
            problems = [problem for episode in made if (problem := _problem(episode, known, options))]
        except (Exception, SystemExit) as error:
            raise DataError(f"{self._address} failed: {error_in_words(error)}") from error
        if problems or not made:
            raise DataError(f"{self._address} gave {problems[0] if problems else 'no episode'}")
        return made


def _problem(episode: object, known: Container[Sample], options: BuildOptions) -> str | None:
    if not isinstance(episode, Episode):
        return f"a {type(episode).__name__}, where an Episode is expected"
    named = f"the episode {episode.name}"
    if not all(sample in known for sample in (*episode.shots, episode.query)):
        return f"{named} a shot or query that is not one of the training samples"
    if not episode.contexts:
        return f"{named} no context"
    if taken := sorted(episode.meta.keys() & Meta.model_fields):
        return f"{named} the meta key '{taken[0]}', which ccicl uses itself"
    try:
        json.dumps(episode.meta, allow_nan=False)
    except (TypeError, ValueError) as error:
        return f"{named} a meta value that JSON cannot hold: {error}"
    for context in episode.contexts:
        if len(context.labels) != len(episode.shots):
            return f"{named} {len(context.labels)} labels for {len(episode.shots)} shots"
        if wrong := [label for label in (*context.labels, context.answer) if label not in get_args(Label)]:
            return f"{named} the label {wrong[0]!r}, where 'Yes' or 'No' is expected"
        if context.rationale and options.prompt != "cot":
            return f'{named} a rationale, which the prompt does not ask for; set the function\'s `prompt` to "cot"'
    return None
