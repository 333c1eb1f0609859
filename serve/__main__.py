"""python -m serve"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from ccicl_core.commands import add_trust_flag, interrupt_on_termination, prefer_our_packages
from ccicl_core.engines.flag_values import ANY_MODEL, LOOPBACK, VLLM_RANKS, Engine


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m serve", description="Check adapters, and serve them and their base until Ctrl-C.", allow_abbrev=False
    )
    add = parser.add_argument
    add("model", help=ANY_MODEL)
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
    add(
        "--max-lora-rank",
        type=int,
        choices=VLLM_RANKS,
        metavar="N",
        help="on vLLM; default: the least that takes the adapters",
    )
    add("--trust-adapters", action="store_true", help="only warn of an adapter from other weights or another prompt")
    add("--log", type=Path, metavar="FILE", help="the engine's output; default: output/serve-PORT.log")
    add("--dry-run", action="store_true", help="check the adapters, print the engine's command, and start nothing")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    prefer_our_packages()
    parser = _parser()
    add_trust_flag(parser)
    given = parser.parse_args(argv)
    interrupt_on_termination()
    from serve.command import run  # --help starts without it.

    return run(given, parser)


if __name__ == "__main__":
    sys.exit(main())
