"""`--swap` and `--without`: other models and data sets in the places of a plan's."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from ccicl.reproducing.parts import ENDPOINTS, AnyDataSet, AnyRunner, Name
from ccicl.reproducing.plan import Plan, Sizes, checked, read_file
from data_prep.errors import DataError
from eval_client.endpoints import NEAREST_SHOT
from eval_client.terminal import say

CPU = Path(__file__).with_name("cpu.yaml")


class Swaps(Sizes):
    models: dict[Name, AnyRunner] = Field(default={})
    data: dict[Name, AnyDataSet] = Field(default={})
    without: list[Name] = Field(default=[])

    @field_validator("models", mode="before")
    @classmethod
    def _the_same_model_unless_named(cls, models: Any) -> Any:
        """So `qwen25: {weights: DIR}` and `gpt-4o: {batch: true}` change only what they say."""
        if not isinstance(models, dict):
            return models
        changes = {role: one for role, one in models.items() if isinstance(one, dict) and "model" not in one}
        return models | {role: {**ENDPOINTS.get(role, {"model": role}), **one} for role, one in changes.items()}

    @field_validator("data", mode="before")
    @classmethod
    def _the_same_spec_unless_named(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {role: {"spec": role, **one} if isinstance(one, dict) else one for role, one in data.items()}

    def then(self, later: "Swaps") -> "Swaps":
        """The later one wins. To swap a name takes it off the list of those left out."""
        named = {*later.models, *later.data}
        return Swaps.model_construct(
            episodes=later.episodes or self.episodes,
            image_size=later.image_size or self.image_size,
            models=self.models | later.models,
            data=self.data | later.data,
            without=[*(name for name in self.without if name not in named), *later.without],
        )


def read_swaps(texts: Sequence[str], plans: Sequence[Plan], **flags: Any) -> Swaps:
    """Each text is NAME=OTHER, a file, or `cpu`. `flags` are the command's sizes and names to leave out."""
    models = {one.role for plan in plans for one in plan.models} | {NEAREST_SHOT}
    data = {one.role for plan in plans for one in plan.data}
    known = f"The plans name {', '.join(sorted(models | data))}."
    swaps = Swaps()
    for text in texts:
        name, _, other = text.partition("=")
        if text == "cpu" or Path(text).is_file():
            swaps = swaps.then(later := read_file(CPU if text == "cpu" else Path(text), Swaps))
            unused = {*later.models, *later.data, *later.without} - models - data
            if text != "cpu" and unused:
                say(f"{text}: not in these plans, and so not used: {', '.join(sorted(unused))}")
        elif not other:
            raise DataError(f"--swap {text}: no such file; expected NAME=OTHER, a YAML file of swaps, or cpu")
        elif name not in models | data:
            raise DataError(f"--swap {text}: nothing is called {name}. {known}")
        else:
            swaps = swaps.then(checked(Swaps, _one_swap(name, other, is_model=name in models), f"--swap {text}"))
    if unknown := sorted({*flags["without"]} - models - data):
        raise DataError(f"--without {unknown[0]}: nothing is called that. {known}")
    return swaps.then(checked(Swaps, flags, "the flags"))


def _one_swap(name: str, other: str, *, is_model: bool) -> dict[str, Any]:
    if is_model:  # A name with a slash stands for other weights of the same family.
        return {"models": {name: {"weights": other} if re.search(r"[/\\]", other) else other}}
    is_source = Path(other).suffix.lower() not in (".yaml", ".yml") and ("/" in other or Path(other).suffix)
    return {"data": {name: {"root": other} if is_source else other}}
