"""The command's work as functions, which also run in a notebook."""

import asyncio
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

from ccicl_core.errors import EvalError
from ccicl_core.terminal import say
from data_prep.flag_values import DEFAULT_SEED
from eval_client.backends.function import Function, endpoint_of
from eval_client.backends.protocol import check_range
from eval_client.cost.budget import OverBudget
from eval_client.cost.forecasts import Forecast
from eval_client.job import Job
from eval_client.scoring.history import stored_results
from eval_client.scoring.results import Result

T = TypeVar("T")
Names = str | Sequence[str]
AnyPath = str | PathLike[str]
Paths = AnyPath | Sequence[AnyPath]


class Settings(TypedDict, total=False):
    """Each is the command's flag of the same name; `probe=False` is --no-probe."""

    limit: int | None
    seed: int
    concurrency: int | None
    timeout: float | None
    max_tokens: int | None
    temperature: float | None
    reasoning_effort: str | None
    extra_body: dict[str, Any] | None
    provider: str | None
    max_cost: float | None
    price: tuple[float, float] | None
    batch: bool
    probe: bool


def evaluate(
    endpoint: Names | Function,
    *,
    models: Names = (),
    data: Paths = (),
    out: AnyPath = "results",
    **settings: Unpack[Settings],
) -> list[Result]:
    """Asks each model the rows that `out` has no answer to, and gives a result for each model and file.

    `endpoint` may be a function, plain or async, that takes a `Question` and returns text or the chance of Yes.

    Rows without a reply, also after a stop at `max_cost`, are counted in `Result.failed`. What else ends a run raises
    EvalError, and the same call resumes.
    """
    job = _job(endpoint, models, data, out, settings)
    if not job.data and wait_for(job.backend.may_upload()):
        raise EvalError(
            f"name the files to upload to {job.backend.address} with `data`; forecast() lists the built ones"
        )
    results, ending = wait_for(job.run())
    if isinstance(ending, OverBudget):
        say(str(ending))
    elif ending:
        raise ending
    return results


def forecast(
    endpoint: Names | Function,
    *,
    models: Names = (),
    data: Paths = (),
    out: AnyPath = "results",
    **settings: Unpack[Settings],
) -> list[Forecast]:
    """What `evaluate` would still send and cost, with the same arguments."""
    return wait_for(_job(endpoint, models, data, out, settings).forecast())


def _job(endpoint: Names | Function, models: Names, data: Paths, out: AnyPath, settings: Settings) -> Job:
    if unknown := sorted(settings.keys() - Settings.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument '{unknown[0]}'")
    function, names = (endpoint, [endpoint_of(endpoint)]) if callable(endpoint) else (None, as_names(endpoint))
    chosen: dict[str, Any] = {"endpoint": names, "function": function, "models": as_names(models), **settings}
    return Job.from_flags(as_paths(data), Path(out), **chosen)


def rescore(
    out: AnyPath = "results",
    *,
    models: Names = (),
    data: Paths = (),
    limit: int | None = None,
    seed: int = DEFAULT_SEED,
) -> list[Result]:
    """Scores the log in `out` with no server, also while a run is writing to it."""
    check_range("limit", limit)
    return stored_results(Path(out), as_names(models), as_paths(data), limit, seed)


def as_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """A notebook has an event loop of its own running, so the work gets another, in a thread."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop):
            return loop.run_until_complete(task)

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(run).result()
        except KeyboardInterrupt:
            with suppress(RuntimeError):  # The loop has just closed.
                loop.call_soon_threadsafe(task.cancel)
            raise
