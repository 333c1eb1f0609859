"""python -m serve"""

import argparse
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from engines.errors import EngineError
from engines.models import MODEL_NAMES, load_model
from engines.process import interrupt_on_termination
from serve.adapters import Adapter
from serve.commands import Engine, serving_command
from serve.server import serving


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m serve", description="Serve a model and its adapters on loopback, until Ctrl-C.", allow_abbrev=False
    )
    parser.add_argument("model", choices=MODEL_NAMES)
    parser.add_argument("--adapter", action="append", default=[], metavar="NAME=PATH", help="may be given many times")
    parser.add_argument("--weights", metavar="DIR", help="a folder or Hub name to use instead of the config's model")
    parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
    parser.add_argument(
        "--engine",
        choices=get_args(Engine),
        default="auto",
        help="auto is vLLM if there is a GPU or you have installed one, else swift deploy",
    )
    parser.add_argument("--log", type=Path, metavar="FILE", help="the engine's output; default: output/serve-PORT.log")
    parser.add_argument("--dry-run", action="store_true", help="print the engine's command, and start nothing")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    if not 0 < options.port < 2**16:
        parser.error("--port must be from 1 to 65535")
    interrupt_on_termination()
    try:
        adapters = [Adapter.parse(text) for text in options.adapter]
        command = serving_command(load_model(options.model, options.weights), adapters, options.port, options.engine)
        if options.dry_run:
            print(
                *(f"{name}={shlex.quote(value)}" for name, value in command.variables.items()),
                shlex.join(command.words),
            )
            return 0
        with serving(command, options.log or Path("output", f"serve-{options.port}.log")) as process:
            print(f"Ready at {command.url} with {', '.join(command.models)}. Ctrl-C stops it.")
            print(f"To score them: python -m eval_client --endpoint {command.url}", flush=True)
            raise process.failure(f"stopped with status {process.wait()}")
    except (EngineError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
