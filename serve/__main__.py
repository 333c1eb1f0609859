"""python -m serve"""

import argparse
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr, suppress
from dataclasses import fields, replace
from io import StringIO
from pathlib import Path
from typing import get_args

from engines.errors import EngineError
from engines.models import MODEL_NAMES, Model, load_model
from engines.process import interrupt_on_termination, warn_of_image_variables
from engines.terminal import say
from engines.weights import find_folder
from serve.adapters import Adapter
from serve.address import LOOPBACK, exposure_warning, is_loopback
from serve.commands import VLLM_RANKS, Engine, Options, serving_command
from serve.server import serving


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m serve", description="Check adapters, and serve them and their base until Ctrl-C.", allow_abbrev=False
    )
    add = parser.add_argument
    add("model", choices=MODEL_NAMES)
    add("--adapter", action="append", default=[], metavar="NAME=PATH", help="may be given many times")
    add("--weights", metavar="DIR", help="a folder or Hub name to use instead of the config's model")
    add("--data", action="extend", nargs="+", default=[], type=Path, metavar="DIR", help="make room for these rows")
    add("--port", type=int, default=8000, help="default: %(default)s")
    add("--host", default=LOOPBACK, help="default: %(default)s; beyond loopback it needs --allow-remote")
    add("--allow-remote", action="store_true", help="let other machines reach the server")
    add(
        "--engine",
        choices=get_args(Engine),
        default="auto",
        help="auto is vLLM if there is a GPU or you have installed one, else swift deploy",
    )
    for kind, meaning in (("tensor", "share the model among N GPUs"), ("data", "run N copies of it")):
        add(f"--{kind}-parallel-size", dest=f"{kind}_parallel", type=int, default=1, metavar="N", help=meaning)
    add("--dtype", choices=("bfloat16", "float16", "float32"), help="default: the config's")
    add("--max-lora-rank", type=int, choices=VLLM_RANKS, metavar="N", help="for adapters of a rank above 8, on vLLM")
    add("--trust-adapters", action="store_true", help="only warn of an adapter from other weights or another prompt")
    add("--log", type=Path, metavar="FILE", help="the engine's output; default: output/serve-PORT.log")
    add("--dry-run", action="store_true", help="check the adapters, print the engine's command, and start nothing")
    return parser


def _mention_vllm(model: Model, adapters: Sequence[Adapter], options: Options) -> None:
    """For whoever prepares, on a laptop, a command for another machine."""
    with suppress(EngineError):
        with redirect_stderr(StringIO()):  # Its warnings have been given.
            command = serving_command(model, adapters, replace(options, engine="vllm"))
        say(f"No GPU and no vLLM were found. With them the command is:\n{replace(command, program=Path('vllm'))}")


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    given = parser.parse_args(argv)
    options = Options(**{field.name: getattr(given, field.name) for field in fields(Options)})
    if not 0 < options.port < 2**16:
        parser.error("--port must be from 1 to 65535")
    if min(options.tensor_parallel, options.data_parallel) < 1:
        parser.error("--tensor-parallel-size and --data-parallel-size must be at least 1")
    if not is_loopback(options.host) and not given.allow_remote:
        parser.error(f"--host {options.host} would let other machines reach the server; if so, add --allow-remote")
    interrupt_on_termination()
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


if __name__ == "__main__":
    sys.exit(main())
