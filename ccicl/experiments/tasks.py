"""Turns a plan and its swaps into cells, each with the model, the rows and the training that it needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ccicl.experiments.builds import Build
from ccicl.experiments.plans.parts import ENDPOINTS, DataSet, Runner, runner_fields
from ccicl.experiments.plans.plan import Plan, Trial, Tuning, Variant
from ccicl.experiments.plans.swaps import Swaps
from ccicl.experiments.prebuilt import Prebuilt
from ccicl.experiments.record import Cell, Named
from ccicl.training.ranks import Ranks
from ccicl_core.cache import short_hash
from ccicl_core.engines.flag_values import Engine
from ccicl_core.engines.models import Model, load_model
from ccicl_core.errors import DataError
from ccicl_core.vision.methods import BASELINE
from data_prep.options import BuildOptions
from data_prep.recipes import Recipe, recipe_named, shaped_for, takes_prompt
from serve.engine_command import ServeOptions, serving_command


@dataclass(frozen=True)
class Task:
    cell: Cell
    runner: Runner
    image_size: int | None
    test: Build
    train: Build | None

    @property
    def server(self) -> tuple[str, int | None]:
        """Is shared by the cells that one server or endpoint answers."""
        return self.runner.key, None if self.runner.endpoint else self.image_size

    @property
    def adapter(self) -> tuple[str, int | None] | None:
        """Is shared by the cells of one server that need the same training."""
        return (self.train.name, self.cell.seed) if self.train else None

    def load_model(self) -> Model:
        return self.runner.load(self.image_size)

    def check_model(self, engine: Engine = "auto", *, install: bool = False) -> None:
        """Raises what would keep the cell from running, other than its data."""
        runner = self.runner
        if runner.endpoint and self.train:
            raise DataError(f"{runner.title}: is behind an endpoint, so no adapter can be trained for it")
        if backend := runner.backend:
            backend.check_key()
            return
        model, ranks = self.load_model(), Ranks(runner.nproc_per_node)
        if self.train:
            runner.load(self.image_size, self.train.options.recipe)
            ranks.check_hardware()
            ranks.workload(model).check(install=install)
        options = ServeOptions(engine, tensor_parallel=runner.tensor_parallel, data_parallel=runner.data_parallel)
        serving_command(load_model(runner.model, runner.weights), [], options, model).check_hardware(install=install)


def tasks_of(plan: Plan, swaps: Swaps) -> list[Task]:
    """In the order of the plan's table, with those that `swaps` leaves out. The baseline joins every plan."""
    models = list(plan.models)
    if not any(runner.role == BASELINE for runner in models):
        models.append(Runner.model_validate(runner_fields(BASELINE)))
    seeds: list[int | None] = [*plan.seeds] or [None]
    return [task for seed in seeds for model in models for task in _of_model(plan, swaps, model, seed)]


def _of_model(plan: Plan, swaps: Swaps, model: Runner, seed: int | None) -> Iterator[Task]:
    runner = swaps.applied(model)
    size, limit = swaps.image_size or plan.image_size, swaps.episodes or plan.episodes
    reads_text = backend.reads_text if (backend := runner.backend) else True
    recipes = {name: recipe_named(name) for name in ("mct", *(tuning.recipe for tuning in plan.adapters))}
    actual = {data.role: swaps.applied(data) for data in plan.data}

    def build(data: DataSet, form: Tuning | Variant, episodes: int | None) -> Build:
        data = actual[data.role]
        data = data if seed is None or data.is_built else data.model_copy(update={"seed": seed})
        values = {"seed": data.seed, "image_size": size, "episodes": episodes}
        if not data.is_general:
            values |= data.model_dump(include={"crop", "skip_unreadable", "frames", "encoding"})
            values |= form.model_dump(include={"shots", "criteria", "prompt", "train_criterion", "recipe"})
        return (Prebuilt if data.is_built else Build)(data, BuildOptions.checked(**values))

    def task(trial: Trial, data: DataSet, tuning: Tuning | None, trained_on: DataSet | None) -> Task:
        test = build(data, trial, min(filter(None, (limit, trial.episodes)), default=None))
        train = build(trained_on, tuning, limit) if tuning and trained_on else None
        if train and not data.is_general:
            test = _in_trained_shape(test, train, recipes[train.options.recipe])
        cell = Cell(
            model=_named(model, runner),
            adapter=tuning,
            trained_on=trained_on and _named(trained_on, actual[trained_on.role]),
            data=_named(data, actual[data.role]),
            variant=trial.variant,
            seed=seed,
            settings=short_hash(runner.key, test.name, train and train.name),
        )
        return Task(cell, runner, size, test, train)

    def can_answer(trial: Trial, data: DataSet, tuning: Tuning | None) -> bool:
        recipe = recipes[tuning.recipe if tuning else "mct"]
        if not takes_prompt(recipe, trial.prompt):
            return False
        return (reads_text and recipe.reads_text) or not (data.is_general or trial.prompt == "text")

    domains = [data for data in plan.data if not data.is_general]
    for trial in plan.tests:
        for data in plan.data:
            if can_answer(trial, data, None):
                yield task(trial, data, None, None)
        for tuning in [] if trial.base_only or model.endpoint else plan.adapters:
            for trained_on in domains:
                for data in plan.data if plan.cross_domain else [trained_on]:
                    if can_answer(trial, data, tuning):
                        yield task(trial, data, tuning, trained_on)


def _in_trained_shape(test: Build, train: Build, recipe: Recipe) -> Build:
    """An adapter is scored on rows of its recipe's shape: if it can be, on those that lie beside its training rows."""
    if (options := shaped_for(test.options, recipe)) == test.options:
        return test
    is_beside = replace(test, options=test.options.model_copy(update={"recipe": train.options.recipe})) == train
    return train if is_beside else replace(test, options=options)


def _named(planned: Runner | DataSet, actual: Runner | DataSet) -> Named:
    is_stand_in = actual.title != planned.title
    own_name = None if is_stand_in or planned.name in ENDPOINTS else planned.name
    return Named(
        role=planned.role,
        title=own_name or actual.title,
        stands_for=planned.title if is_stand_in else None,
        paper_name=planned.paper_name,
    )
