"""Starts an engine, and waits until it is ready and its adapters are shown to work."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from openai import OpenAIError

from ccicl_core.chat.connection import list_models, open_sdk
from ccicl_core.engines.environments import Environment
from ccicl_core.engines.process import Process, running
from ccicl_core.terminal import say, waiting
from serve.adapter_effects import NoAnswer, measure_effects
from serve.address import api_key, claim_port
from serve.engine_command import Command

START_SECONDS = 3600  # The first start downloads the weights.


@contextmanager
def serving(command: Command, log: Path, start_seconds: float = START_SECONDS) -> Iterator[Process]:
    """Run the engine. On entry it lists every model and each adapter has an effect; on exit no process is left."""
    command.check_hardware()
    api_key()
    claim_port(command.address.port, command.address.host)
    program = command.program.starter() if isinstance(command.program, Environment) else [command.program]
    with running(command.engine, [*program, *command.arguments], log, command.variables) as process:
        deadline = time.monotonic() + start_seconds
        with waiting(f"Starting {command.engine}; its log is {log}"):
            while not asyncio.run(_is_ready(command)):
                if (status := process.wait(0.25)) is not None:
                    raise process.failure(f"stopped with status {status} before it was ready")
                if time.monotonic() > deadline:
                    raise process.failure(f"was not ready after {start_seconds:g} seconds")
        base, *adapters = command.models
        if adapters:
            try:
                with waiting("Checking that each adapter has an effect"):
                    effects = measure_effects(command.address, base, adapters)
            except NoAnswer as error:
                raise process.failure(str(error)) from error
            for name, effect in effects.items():
                say(f"  {name} moves the log-probabilities by {effect:.2g}")
        yield process


async def _is_ready(command: Command) -> bool:
    try:
        async with open_sdk(command.address.url, api_key(), use_proxy=False) as sdk, asyncio.timeout(5):
            return set(command.models) <= {card["id"] for card in (await list_models(sdk))["data"]}
    except (OpenAIError, TimeoutError, ValueError, LookupError, TypeError):
        return False
