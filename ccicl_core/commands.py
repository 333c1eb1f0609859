"""What a command sets up before its work. This module loads no library, so that --help is quick."""

import argparse
import os
import signal
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path

PACKAGES = Path(__file__).resolve().parent.parent  # a checkout's root, or site-packages
FUNCTION = "py:"  # starts the name of a user's function, as a recipe or in the place of a model
TRUST_FLAG, TRUST_VARIABLE = "--trust-remote-code", "CCICL_TRUST_REMOTE_CODE"


def add_trust_flag(parser: argparse.ArgumentParser) -> None:
    """It sets a variable, as a plan or a model may be loaded anywhere in a run."""

    class Trust(argparse.Action):
        def __call__(self, *_: object, **__: object) -> None:
            os.environ[TRUST_VARIABLE] = "1"

    purpose = "run the Python code that a plan, a model file or weights bring, without asking"
    parser.add_argument(TRUST_FLAG, action=Trust, nargs=0, default=argparse.SUPPRESS, help=purpose)


def lazy_exports(package: str, modules: Mapping[str, str]) -> Callable[[str], object]:
    """A `__getattr__` for a package, which imports each public name from its module on first use."""

    def get(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return get


def prefer_our_packages() -> None:
    """`python -m` searches the working folder first, where a user's serve.py or data_prep.py would hide ours."""
    if Path(sys.path[0]).resolve() == Path.cwd() != PACKAGES:
        sys.path.append(sys.path.pop(0))


def interrupt_on_termination() -> None:
    """Make `kill` and a closed terminal unwind the stack as Ctrl-C does, so that we exit only after the engine."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
