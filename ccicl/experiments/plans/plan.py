"""A plan: the models, adapters, data sets and variants of one experiment."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from ccicl.experiments.plans.parts import AnyDataSet, AnyRunner, RecipeName, ShortName
from ccicl.experiments.plans.shipped import SHIPPED
from ccicl_core.consent import code_in, confirm_code
from ccicl_core.errors import DataError
from ccicl_core.formats import M, Strict, in_plain_words, known_format
from data_prep.building.summary import print_warnings
from data_prep.flag_values import Criteria, Prompt, Shots, TrainCriterion
from data_prep.options import BuildOptions
from data_prep.problems import InputReport
from data_prep.recipes import recipe_named, unfit_for_recipe
from data_prep.specs.spec_file import read_yaml

PLAN_FORMAT = 1
MAX_CELLS = 10_000


class Sizes(Strict):
    format: Annotated[int, known_format(PLAN_FORMAT)] = PLAN_FORMAT
    episodes: int | None = Field(default=None, ge=2)
    image_size: int | None = Field(default=None, ge=32, le=4096)


class Tuning(Strict):
    """An adapter, by the rows that it is trained on."""

    name: ShortName = recipe_named("mct").title
    shots: Shots = 3
    criteria: Criteria = 2
    train_criterion: TrainCriterion | None = None
    recipe: RecipeName = "mct"

    @model_validator(mode="before")
    @classmethod
    def _named_after_recipe(cls, values: Any) -> Any:
        has_recipe = isinstance(values, dict) and "recipe" in values
        return {"name": recipe_named(str(values["recipe"])).title, **values} if has_recipe else values

    @model_validator(mode="after")
    def _check(self) -> Self:
        options = BuildOptions(criteria=self.criteria, train_criterion=self.train_criterion, recipe=self.recipe)
        if problem := unfit_for_recipe(options):
            raise ValueError(problem)
        return self


class Variant(Strict):
    """The form of the test rows."""

    shots: Shots = 3
    criteria: Criteria = 2
    prompt: Prompt = "visual"

    @property
    def words(self) -> list[str]:
        """How it differs from the paper's usual one."""
        prompts = {"visual": [], "text": ["text shots"], "cot": ["reasoning"]}
        return (
            [f"{self.shots} shots"] * (self.shots != 3) + ["3 criteria"] * (self.criteria == 3) + prompts[self.prompt]
        )


class Trial(Variant):
    episodes: int | None = Field(default=None, ge=2)
    base_only: bool = False

    @property
    def variant(self) -> Variant:
        return Variant(shots=self.shots, criteria=self.criteria, prompt=self.prompt)


class Plan(Sizes):
    name: Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=100)]
    title: Annotated[str, Field(max_length=200)] = ""
    paper: Annotated[str, Field(max_length=50)] = ""  # the table or figure that it stands for
    figure: Literal["plane", "shots", "pairs", "reasoning"] | None = None  # what a report shows above its table
    models: list[AnyRunner] = Field(min_length=1)
    data: list[AnyDataSet] = Field(min_length=1)
    adapters: list[Tuning] = Field(default=[])
    tests: list[Trial] = Field(default=[Trial()], min_length=1)
    cross_domain: bool = False
    # Each draws the data and seeds the training.
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(default=[])

    @model_validator(mode="after")
    def _check(self) -> Self:
        bases = len(self.models) * len(self.tests) * len(self.data) * max(1, len(self.seeds))
        if bases * (1 + len(self.adapters) * len(self.data)) > MAX_CELLS:
            raise ValueError(f"is over the limit of {MAX_CELLS:,} cells; split it")
        _refuse_repeats("models", (runner.role for runner in self.models), "give one a `name`")
        _refuse_repeats("data", (data_set.role for data_set in self.data), "give one a `name`")
        _refuse_repeats("adapters", (tuning.name for tuning in self.adapters), "give one another `name`")
        _refuse_repeats("seeds", map(str, self.seeds), "remove one")
        _refuse_repeats("tests", (", ".join(trial.words) or "the usual form" for trial in self.tests), "remove one")
        if self.adapters and all(data_set.is_general for data_set in self.data):
            raise ValueError("adapters: no data set has rows to train on")
        return self


def _refuse_repeats(key: str, names: Iterable[str], advice: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise ValueError(f"{key}: {name} is there twice; {advice}")
        seen.add(name)


def load_plans(names: Sequence[str]) -> list[Plan]:
    """Each name is a shipped plan, `all` of them, or a file."""
    paths = [
        path for name in names for path in (SHIPPED.values() if name == "all" else [SHIPPED.get(name, Path(name))])
    ]
    plans: dict[str, Plan] = {}
    for path in dict.fromkeys(paths):
        if not path.is_file():
            raise DataError(f"{path}: no such plan file. The shipped plans are {', '.join(SHIPPED)}, or all.")
        plan = read_file(path, Plan, name=re.sub(r"^\W|[^\w .-]", "_", path.stem))
        if plans.setdefault(plan.name, plan) != plan:
            raise DataError(f"{path}: another of these plans is called {plan.name} too; give one another `name`")
    return list(plans.values())


def read_file(path: Path, kind: type[M], **defaults: Any) -> M:
    """Paths in it start at its own folder."""
    document = read_yaml(path, report := InputReport(), typed=True)
    print_warnings(report.warnings, "Warnings:")
    if not isinstance(document, dict):
        raise DataError(f"{path}: expected keys and values, such as models and data")
    confirm_code(path, list(code_in(document)))
    return checked(kind, {**defaults, **document}, str(path), path.parent)


def checked(kind: type[M], values: Any, where: str, folder: Path = Path()) -> M:
    try:
        return kind.model_validate(values, context=folder)
    except ValidationError as error:
        raise DataError("\n".join(f"{where}: {line}" for line in in_plain_words(error))) from error
