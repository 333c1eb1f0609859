"""What a build can be asked for. The manifest records it."""

from typing import Self

from pydantic import Field, ValidationError, model_validator

from ccicl_core.errors import DataError
from ccicl_core.formats import Strict, in_plain_words
from data_prep.flag_values import DEFAULT_SEED, Control, Criteria, Prompt, ShotMatch, Shots, TrainCriterion, includes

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
        return self

    @classmethod
    def checked(cls, **values: object) -> "BuildOptions":
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise DataError("; ".join(in_plain_words(error))) from error
