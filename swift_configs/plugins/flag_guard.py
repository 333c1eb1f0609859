"""Refuses a command-line flag that the YAML would override.

Up to 4.0.4, swift appends the YAML's settings to the command line, where the last value wins. So
`--config x.yaml --learning_rate 1e-3` would train at the YAML's rate without a word. From 4.1 on, flags win.
"""

import sys
from pathlib import Path
from typing import Any

import swift
from swift.arguments import BaseArguments


def overridden_flags(argv: list[str]) -> list[str]:
    """Describe each flag that comes again later with other values."""
    flags: list[tuple[str, list[str]]] = []
    for word in argv:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            flags.append((name.replace("-", "_"), [value] if equals else []))
        elif flags:
            flags[-1][1].append(word)
    winners = dict(flags)
    return [
        f"--{name} {' '.join(values)} would be ignored: the config sets {name} to {' '.join(winners[name])}"
        for name, values in flags
        if values != winners[name]
    ]


def _save_args_without_guard(self: Any, *args: Any, **kwargs: Any) -> None:
    # swift imports an adapter's recorded plugins wherever the adapter is used, and this one need not be there.
    self.external_plugins = [path for path in self.external_plugins if Path(path).name != Path(__file__).name]
    _save_args(self, *args, **kwargs)


_save_args = BaseArguments.save_args
BaseArguments.save_args = _save_args_without_guard

if tuple(int(part) for part in swift.__version__.split(".")[:2]) < (4, 1) and (lost := overridden_flags(sys.argv[1:])):
    advice = f"In ms-swift {swift.__version__} the config beats flags. Copy the YAML, and change the value in the copy."
    sys.exit("\n".join([*(f"error: {line}" for line in lost), advice]))
