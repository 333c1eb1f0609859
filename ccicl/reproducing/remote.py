"""The cells of a model behind an endpoint, and those of nearest-shot."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from ccicl.reproducing.parts import Runner
from ccicl.reproducing.tasks import Task
from eval_client.forecasts import sums
from eval_client.job import Job
from eval_client.log import AnswerLog
from eval_client.terminal import say


def job_of(runner: Runner, files: Sequence[Path], out: Path, max_cost: float | None = None) -> Job:
    settings = runner.model_dump(include={"provider", "concurrency", "batch", "price"})
    return Job([str(runner.endpoint)], [runner.model], files, out, max_cost=max_cost, **settings)


def is_paid(runner: Runner) -> bool:
    return bool(runner.endpoint) and job_of(runner, [], Path()).is_hosted


def ask(runner: Runner, files: Sequence[Path], out: Path, max_cost: float | None) -> None:
    job = job_of(runner, files, out, max_cost if is_paid(runner) else None)
    if job.is_hosted:
        say(f"For {runner.model} at {job.target.url}: {sums(asyncio.run(job.forecast()))}")
    _, ending = asyncio.run(job.run())
    if ending:
        raise ending


def find_in_log(task: Task, log: AnswerLog) -> None:
    """Gives the cell the identity under which its endpoint last answered its rows. It needs no key."""
    runner, cell = task.runner, task.cell
    where = runner.model if runner.is_nearest_shot else job_of(runner, [], Path()).target.url
    for one in log.evaluations:
        if (one.model, [one.rows]) == (runner.model, cell.rows[:1]) and one.identity.startswith(f"{where} "):
            cell.subject, cell.identity = one.model, one.identity
