"""What a build can be asked for. The manifest records it."""

from typing import Self

from pydantic import Field, ValidationError, model_validator

from ccicl_core.errors import DataError
from ccicl_core.formats import Strict, in_plain_words
from data_prep.episodes.controls import includes
from data_prep.flag_values import DEFAULT_SEED, Control, Criteria, Prompt, ShotMatch, Shots, TrainCriterion
from data_prep.recipes import Recipe, recipe_named, takes_prompt

DEFAULT_IMAGE_SIZE = 448
DEFAULT_FRAME_SIZE = 224


class BuildOptions(Strict):
    seed: int = DEFAULT_SEED
    image_size: int | None = Field(default=None, ge=32, le=4096)
    episodes: int | None = Field(default=None, ge=1)
    shot_match: ShotMatch = "same"
    shots: Shots = 3
    criteria: Criteria = 2
    prompt: Prompt = "visual"
    train_criterion: TrainCriterion | None = None
    crop: str | None = None
    skip_unreadable: bool = False
    control: Control | None = None
    recipe: str = "mct"
    turns: bool = Field(default=False, exclude_if=lambda turns: not turns)  # Each shot is a turn of its own.
    frames: int | None = Field(default=None, ge=2, le=64, exclude_if=lambda frames: frames is None)
    encoding: str | None = Field(default=None, exclude_if=lambda encoding: encoding is None)
    zoom: bool = Field(default=False, exclude_if=lambda zoom: not zoom)  # `ccicl zoom` sets it.

    def long_side(self, *, of_clips: bool) -> int:
        return self.image_size or (DEFAULT_FRAME_SIZE if of_clips else DEFAULT_IMAGE_SIZE)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if includes(self.control, "blank-shots") and self.prompt == "text":
            raise ValueError("--control blank-shots blanks the shots' images, and --prompt text has none")
        if includes(self.control, "crossed") and self.criteria != 2:
            raise ValueError("--control crossed has two criteria of its own, so it takes no --criteria 3")
        if includes(self.control, "crossed") and self.episodes == 1:
            raise ValueError("--control crossed builds its episodes in twos, so --episodes must be 2 or more")
        recipe = recipe_named(self.recipe)
        if not recipe.reads_text and self.prompt == "text":
            raise ValueError(f"--recipe {self.recipe} compares the shots' images, and --prompt text has none")
        if recipe.draws_criteria and self.criteria != 2:
            raise ValueError(f"the recipe {self.recipe} draws its own criteria, so it cannot have three")
        if self.train_criterion and not recipe.is_trained:
            raise ValueError(
                f"the recipe {self.recipe} learns nothing from labels, so it cannot train on one criterion"
            )
        return self

    def shaped_for(self, recipe: Recipe) -> "BuildOptions":
        """With what that recipe's rows need. This loads a user's function."""
        if not takes_prompt(recipe, self.prompt):
            raise DataError(f"the recipe {recipe.name} has its own prompt, so it takes no --prompt {self.prompt}")
        return self.checked(**{**self.model_dump(), **recipe.shape()})

    @classmethod
    def checked(cls, **values: object) -> "BuildOptions":
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise DataError("; ".join(in_plain_words(error))) from error
