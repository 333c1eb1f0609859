"""What `python -m serve` does and prints."""

import argparse
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stderr, suppress
from dataclasses import fields, replace
from io import StringIO
from pathlib import Path

from ccicl_core.chat.addresses import is_loopback
from ccicl_core.engines.environments import no_installs
from ccicl_core.engines.models import Model, load_model
from ccicl_core.engines.process import warn_of_image_variables
from ccicl_core.engines.weights import find_folder
from ccicl_core.errors import FAILURES, EngineError
from ccicl_core.terminal import say
from serve.adapters import Adapter
from serve.address import exposure_warning
from serve.engine_command import ServeOptions, serving_command
from serve.server import serving


def _mention_vllm(model: Model, adapters: Sequence[Adapter], options: ServeOptions) -> None:
    """For whoever prepares, on a laptop, a command for another machine."""
    with suppress(EngineError):
        with redirect_stderr(StringIO()):  # Its warnings have been given.
            command = serving_command(model, adapters, replace(options, engine="vllm"))
        say(f"No GPU and no vLLM were found. With them the command is:\n{replace(command, program=Path('vllm'))}")


def run(given: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    options = ServeOptions(**{field.name: getattr(given, field.name) for field in fields(ServeOptions)})
    if not 0 < options.port < 2**16:
        parser.error("--port must be from 1 to 65535")
    if min(options.tensor_parallel, options.data_parallel) < 1:
        parser.error("--tensor-parallel-size and --data-parallel-size must be at least 1")
    if not is_loopback(options.host) and not given.allow_remote:
        parser.error(f"--host {options.host} would let other machines reach the server; if so, add --allow-remote")
    warn_of_image_variables()
    try:
        adapters = [Adapter.parse(text) for text in given.adapter]
        with no_installs() if given.dry_run else nullcontext():
            model = load_model(given.model, given.weights)
        if adapters and not given.dry_run:
            find_folder(model.weights, download=True)  # so that the adapters are checked against its sizes
        command = serving_command(model, adapters, options)
        if not is_loopback(options.host):
            say(exposure_warning(options.host, command.engine))
        if given.dry_run:
            print(command, flush=True)
            if options.engine == "auto" and command.engine != "vLLM":
                _mention_vllm(model, adapters, options)
            return 0
        with serving(command, given.log or Path("output", f"serve-{options.port}.log")) as process:
            print(f"Ready at {command.address.url} with {', '.join(command.models)}. Ctrl-C stops it.")
            print(f"To score them: python -m eval_client --endpoint {command.address.url}", flush=True)
            raise process.failure(f"stopped with status {process.wait()}")
    except FAILURES as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        say("Stopped.")
        return 130
