"""One evaluation: its settings are checked, its rows read, and then it is forecast or run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from data_prep.rows import changed_since_build
from eval_client.asking import ask_all
from eval_client.batch import ask_in_batches
from eval_client.budget import Budget
from eval_client.endpoints import NEAREST_SHOT, OWN_KEY, Endpoint, resolve_endpoint
from eval_client.errors import EvalError, ServerDown
from eval_client.forecasts import Forecast, forecast_of
from eval_client.log import AnswerLog, Subject, open_log
from eval_client.names import DEFAULT_SEED
from eval_client.prices import Price, Pricing, dollars
from eval_client.questions import RowFile, load_rows
from eval_client.receipts import keys_in_batches, refuse_to_pay_twice
from eval_client.results import Result, logged_result
from eval_client.sample import in_fair_order, sample
from eval_client.subjects import Listed, identify, list_models, unprobed
from eval_client.terminal import say

if TYPE_CHECKING:
    from eval_client.nearest import NearestShot

RANGES = {
    "limit": (1, 10**9),
    "concurrency": (1, 1000),
    "timeout": (0.01, 86_400),
    "max_tokens": (1, 10**9),
    "temperature": (0, 2),
    "max_cost": (0, 10**9),
}


@dataclass(frozen=True)
class Job:
    """The fields are the command's flags."""

    endpoint: Sequence[str]
    models: Sequence[str] = ()
    data: Sequence[Path] = ()
    out: Path = Path("results")
    limit: int | None = None
    seed: int = DEFAULT_SEED
    concurrency: int | None = None
    timeout: float | None = None
    max_tokens: int | None = None
    temperature: float = 0
    provider: str | None = None
    max_cost: float | None = None
    price: tuple[float, float] | None = None
    batch: bool = False
    probe: bool = True

    def __post_init__(self) -> None:
        for name in RANGES:
            check_range(name, getattr(self, name))
        if self.price and not all(0 <= one < math.inf for one in self.price):
            raise ValueError("--price takes two amounts that are not negative")
        if self.is_nearest_shot and (len(self.endpoint) > 1 or self.batch or {*self.models} - {NEAREST_SHOT}):
            raise ValueError(f"{NEAREST_SHOT} runs here, so it takes no other endpoint, no --model and no --batch")

    @property
    def is_nearest_shot(self) -> bool:
        return NEAREST_SHOT in map(str.lower, self.endpoint)

    @property
    def is_hosted(self) -> bool:
        return not self.is_nearest_shot and self.target.is_hosted

    @cached_property
    def target(self) -> Endpoint:
        endpoint = resolve_endpoint(self.endpoint, self.provider).with_temperature(self.temperature)
        if self.batch and (endpoint.other_urls or not endpoint.has_batches):
            raise EvalError("--batch needs one endpoint that has OpenAI's Batch API")
        return endpoint.with_token_cap(self.max_tokens) if self.max_tokens else endpoint

    @cached_property
    def files(self) -> list[RowFile]:
        paths = self.data or [path for path in sorted(Path("data").glob("*/test.jsonl")) if path.stat().st_size]
        if not paths:
            raise EvalError("there is no data/*/test.jsonl here; run `make data`, or name a file with --data")
        files = list({rows.path.resolve(): rows for rows in map(load_rows, paths)}.values())
        for rows in files:
            if changed_since_build(rows.path):
                say(f"Warning: {rows.path} is not as it was built, so it may be cut off. It is scored as it is.")
        return files

    @property
    def pricing(self) -> Pricing:
        return Pricing(self.target, self.batch, Price(*self.price) if self.price else None)

    def check_key(self) -> None:
        if not self.target.key and self.target.key_variable != OWN_KEY:
            raise EvalError(f"{self.target.url} needs a key; set {self.target.key_variable}")

    async def one_model(self) -> tuple[Endpoint, Listed]:
        """For a command that asks a single model."""
        endpoint, models = await list_models(self.target, self.models, self.timeout)
        if len(models) > 1:
            raise EvalError(f"{endpoint.url} serves {', '.join(one.name for one in models)}; choose one with --model")
        return endpoint, models[0]

    async def forecast(self) -> list[Forecast]:
        """Sends no row and no probe, needs no hosted key, and writes nothing."""
        if self.is_nearest_shot:
            method, pairs = self._nearest_shot()
            return [method.forecast(AnswerLog(self.out), rows) for _, rows in pairs]
        pricing, files, log = self.pricing, self.files, AnswerLog(self.out)
        try:
            subjects = [
                unprobed(model, log) for model in (await list_models(self.target, self.models, self.timeout))[1]
            ]
        except ServerDown as error:
            say(f"Warning: {error} Logged answers are not counted.")
            subjects = [Subject(name, "") for name in self.models or ["each model"]]
        paid_for = keys_in_batches(self.out, self.target.url)
        samples = [(sample(rows, self.limit, self.seed), rows) for rows in files]
        return [forecast_of(pricing, log, subject, *pair, paid_for) for subject in subjects for pair in samples]

    async def run(self) -> tuple[list[Result], EvalError | None]:
        """The scores, and what ended the run early. What has been answered by then is still worth showing."""
        if self.is_nearest_shot:
            return await self._run_nearest_shot(), None
        self.check_key()
        files = [sample(rows, self.limit, self.seed) for rows in self.files]
        endpoint, models = await list_models(self.target, self.models, self.timeout)
        budget = Budget(self.pricing, self.max_cost)
        if self.max_cost is not None and (free := [one.name for one in models if not budget.pricing.price(one.name)]):
            raise EvalError(f"--max-cost needs a price, and none is known for {free[0]}; give one with --price")
        with open_log(self.out) as log:
            subjects = await identify(endpoint, models, log, probe=self.probe, timeout=self.timeout)
            budget.count_logged(log, subjects, files)
            ending = None
            try:
                await self._ask(endpoint, subjects, files, log, budget)
            except EvalError as error:
                ending = error
            finally:
                if budget.spent > budget.spent_before:
                    before = f", after {dollars(budget.spent_before)} before" if budget.spent_before else ""
                    say(f"This run's replies cost {dollars(budget.spent - budget.spent_before)}{before}.")
            return [logged_result(log, subject, rows) for subject in subjects for rows in files], ending

    def _nearest_shot(self) -> tuple["NearestShot", list[tuple[RowFile, RowFile]]]:
        """The method, and each file that it can answer with its sample."""
        from eval_client.nearest import NearestShot, with_pictured_shots  # Only this needs numpy.

        files = with_pictured_shots(self.files, are_named=bool(self.data))
        return NearestShot(), [(whole, sample(whole, self.limit, self.seed)) for whole in files]

    async def _run_nearest_shot(self) -> list[Result]:
        method, pairs = self._nearest_shot()
        with open_log(self.out) as log:
            for whole, rows in pairs:
                log.add_evaluation(method.subject, whole, rows)
                await method.answer(log, rows)
            return [logged_result(log, method.subject, rows) for _, rows in pairs]

    async def _ask(
        self, endpoint: Endpoint, subjects: Sequence[Subject], files: Sequence[RowFile], log: AnswerLog, budget: Budget
    ) -> None:
        for subject in subjects:
            for whole, rows in zip(self.files, files, strict=True):
                log.add_evaluation(subject, whole, rows)
        if self.max_cost is not None:  # Wherever it stops, what has been scored is a fair sample.
            files = [in_fair_order(rows, self.seed) for rows in files]
        if self.batch:
            await ask_in_batches(endpoint, subjects, files, log, budget, self.timeout)
        else:
            refuse_to_pay_twice(log, endpoint.url, subjects, files)
            await ask_all(endpoint, subjects, files, log, self.concurrency, timeout=self.timeout, budget=budget)


def check_range(name: str, value: float | None) -> None:
    low, high = RANGES[name]
    if value is not None and not low <= value <= high:
        raise ValueError(f"--{name.replace('_', '-')} must be from {low:,} to {high:,}")
