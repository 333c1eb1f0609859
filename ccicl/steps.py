"""The steps that `ccicl run` and `ccicl reproduce` share, beside training."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from data_prep import DataError
from data_prep.output import refuse_foreign_files
from data_prep.plan import Plan
from data_prep.writer import write_plan
from engines.errors import EngineError
from engines.models import Model
from engines.names import VLLM_RANKS
from eval_client.endpoints import SELF_HOSTED_SETTINGS, Endpoint, resolve_endpoint
from eval_client.errors import EvalError
from eval_client.log import Subject
from eval_client.terminal import say
from serve.adapters import Adapter
from serve.address import api_key
from serve.commands import Command, room_for_rank
from serve.server import serving

FAILURES = (DataError, EngineError, EvalError, OSError)  # Each has a message for the user.


def write_controls(
    plan: Plan, parent: Path, inputs: Sequence[str | Path | None], at_most: int | None = None
) -> Iterator[Path]:
    """Crossed and blank-shots, each in a folder of its own. Shuffled labels stand in where crossed cannot be built."""
    limit = min(filter(None, (plan.options.episodes, at_most)), default=None)
    plan = replace(plan, options=plan.options.model_copy(update={"episodes": limit}))
    first = plan.test_control("crossed" if plan.options.criteria == 2 else "shuffled-labels")
    if not first.episodes["test"]:
        say(f"The control shuffled-labels stands in for crossed. {''.join(first.report.warnings[:1])}".strip())
        first = plan.test_control("shuffled-labels")
    for control in (first, plan.test_control("blank-shots")):
        folder = parent / str(control.options.control)
        refuse_foreign_files(folder, inputs)
        write_plan(control, folder)
        say(f"Built {len(control.episodes['test']):,} episodes of a control in {folder}")
        yield folder


def own_subjects(command: Command, trained: Model, adapters: Sequence[Adapter], *more: str | None) -> list[Subject]:
    """The base and its adapters. The port changes from run to run, so these name the weights and not the address."""
    base = json.dumps([command.engine, trained.weights, trained.swift["model_kwargs"], SELF_HOSTED_SETTINGS, *more])
    return [Subject(trained.weights, base), *(Subject(one.name, f"{base} {one.digest}") for one in adapters)]


def rank_for(adapters: Sequence[Adapter]) -> int | None:
    """vLLM's --max-lora-rank for our own adapters, if the configs' is too small."""
    room = room_for_rank(max((int(one.config["r"]) for one in adapters), default=0))
    return room if room > VLLM_RANKS[0] else None


@contextmanager
def served(command: Command, log: Path) -> Iterator[Endpoint]:
    with serving(command, log):
        yield replace(resolve_endpoint(command.address.url), key=api_key())
