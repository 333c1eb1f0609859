"""What `python -m serve` does and prints."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, suppress
from dataclasses import fields, replace
from io import StringIO
from pathlib import Path

from engines.errors import EngineError
from engines.models import Model, load_model
from engines.process import warn_of_image_variables
from engines.terminal import say
from engines.weights import find_folder
from serve.adapters import Adapter
from serve.address import exposure_warning, is_loopback
from serve.commands import Options, serving_command
from serve.server import serving


def _mention_vllm(model: Model, adapters: Sequence[Adapter], options: Options) -> None:
    """For whoever prepares, on a laptop, a command for another machine."""
    with suppress(EngineError):
        with redirect_stderr(StringIO()):  # Its warnings have been given.
            command = serving_command(model, adapters, replace(options, engine="vllm"))
        say(f"No GPU and no vLLM were found. With them the command is:\n{replace(command, program=Path('vllm'))}")


def run(given: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    options = Options(**{field.name: getattr(given, field.name) for field in fields(Options)})
    if not 0 < options.port < 2**16:
        parser.error("--port must be from 1 to 65535")
    if min(options.tensor_parallel, options.data_parallel) < 1:
        parser.error("--tensor-parallel-size and --data-parallel-size must be at least 1")
    if not is_loopback(options.host) and not given.allow_remote:
        parser.error(f"--host {options.host} would let other machines reach the server; if so, add --allow-remote")
    warn_of_image_variables()
    try:
        adapters = [Adapter.parse(text) for text in given.adapter]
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
    except (EngineError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130
