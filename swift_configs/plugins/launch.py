"""Makes `swift sft` on our configs do what was typed. It changes nothing about the training itself.

- It refuses a flag that the YAML would override. Up to 4.0.4, swift appends the YAML's settings to the command line,
  where the last value wins, so `--learning_rate 1e-3` would be dropped without a word. From 4.1 on, flags win.
- Without a GPU it turns `use_cpu` on, and says so. transformers refuses bfloat16 otherwise.
"""

import sys
from pathlib import Path
from typing import Any

import swift
import torch
from swift.arguments import SftArguments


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


def _init_device_or_cpu(self: Any) -> None:
    if not torch.accelerator.is_available():
        print("No GPU found, so this trains on the CPU. That suits small models only.", file=sys.stderr)
        self.use_cpu = True
    _init_device(self)


def _save_args_without_this_plugin(self: Any, *args: Any, **kwargs: Any) -> None:
    # swift imports an adapter's recorded plugins wherever the adapter is used, and this one need not be there.
    self.external_plugins = [path for path in self.external_plugins if Path(path).name != Path(__file__).name]
    _save_args(self, *args, **kwargs)


_init_device, SftArguments._init_device = SftArguments._init_device, _init_device_or_cpu
_save_args, SftArguments.save_args = SftArguments.save_args, _save_args_without_this_plugin

if tuple(int(part) for part in swift.__version__.split(".")[:2]) < (4, 1) and (lost := overridden_flags(sys.argv[1:])):
    advice = f"In ms-swift {swift.__version__} the config beats flags. Copy the YAML, and change the value in the copy."
    sys.exit("\n".join([*(f"error: {line}" for line in lost), advice]))
