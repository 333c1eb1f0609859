"""Makes `swift sft` on our configs do what was typed. It changes nothing about the training itself.

- It refuses a flag that the YAML would override. Up to 4.0.4, swift appends the YAML's settings to the command line,
  where the last value wins, so `--learning_rate 1e-3` would be dropped without a word. From 4.1 on, flags win.
- It records image sizes that were set in the environment, so that serving knows of them.
- Without a GPU it turns `use_cpu` on, and says so; transformers refuses bfloat16 otherwise. It refuses a large model
  there unless `use_cpu` or CCICL_CPU=1 asks for that.
- It lets several ranks run on a CPU, and DeepSpeed on the pinned torch, and says when they change the total batch.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import swift
import torch
from swift.arguments import SftArguments
from swift.trainers import Seq2SeqTrainer

FOR_TRAINING_ONLY = ("launch.py", "check_rows.py", "resume.py", "vision_cache.py", "wiring.py")
PAPERS_BATCH = 4
LARGE_BYTES = 3e9
IMAGE_VARIABLES = ("MIN_PIXELS", "MAX_PIXELS", "IMAGE_MIN_TOKEN_NUM", "IMAGE_MAX_TOKEN_NUM", "SPATIAL_MERGE_SIZE")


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
    lost_to_regex = "target_regex" in winners and "target_modules" in winners
    return ["--target_modules would be ignored: the config sets target_regex"] * lost_to_regex + [
        f"--{name} {' '.join(values)} would be ignored: the config sets {name} to {' '.join(winners[name])}"
        for name, values in flags
        if values != winners[name]
    ]


def _refuse_large_model(args: Any) -> None:
    """The index comes with the config, before the weights. Those without one are small, or on this disk."""
    folder = Path(args.model_dir)
    size = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
    for index in folder.glob("*.index.json"):
        size = max(size, json.loads(index.read_bytes()).get("metadata", {}).get("total_size", 0))
    size //= 2 if getattr(args.model_info.config, "dtype", None) == torch.float32 else 1
    if size > LARGE_BYTES and not args.use_cpu and os.environ.get("CCICL_CPU") != "1":
        sys.exit(
            f"error: this torch, built for CUDA {torch.version.cuda}, sees no GPU, and {args.model} would take days on "
            "a CPU. `ccicl doctor` finds the cause. To go on anyway, set CCICL_CPU=1."
        )


def _init_device_or_cpu(self: Any) -> None:
    if not torch.accelerator.is_available():
        _refuse_large_model(self)
        print("No GPU found, so this trains on the CPU. That suits small models only.", file=sys.stderr)
        self.use_cpu = True
        if self.local_rank >= 0:
            self.ddp_backend = "gloo"
        if self.deepspeed:
            import deepspeed

            deepspeed.init_distributed("gloo")  # accelerate does this for GPUs only, and ZeRO-3 needs it to load.
    total = self.per_device_train_batch_size * (self.gradient_accumulation_steps or 1) * self.global_world_size
    if self.global_world_size > 1 and self.rank == 0 and total != PAPERS_BATCH:
        print(f"Warning: these ranks make a total batch of {total}; the paper's is {PAPERS_BATCH}.", file=sys.stderr)
    _init_device(self)


def _init_model_kwargs_with_variables(self: Any) -> None:
    exported = {name: os.environ[name] for name in IMAGE_VARIABLES if os.environ.get(name)}
    _init_model_kwargs(self)
    for name, value in exported.items():
        if os.environ[name] != value:
            print(f"Warning: {name}={value} is ignored: the config sets it to {os.environ[name]}.", file=sys.stderr)
        elif name not in map(str.upper, self.model_kwargs):
            self.model_kwargs[name.lower()] = int(value)


def _optimizer_for_deepspeed(self: Any, *args: Any, **kwargs: Any) -> Any:
    # LoRA leaves the group without weight decay empty. DeepSpeed drops it once the scheduler has counted the groups,
    # and torch then refuses the first step.
    optimizer = _create_optimizer(self, *args, **kwargs)
    if self.is_deepspeed_enabled:
        optimizer.param_groups[:] = [group for group in optimizer.param_groups if group["params"]]
    return optimizer


def _save_args_for_use_anywhere(self: Any, *args: Any, **kwargs: Any) -> None:
    # swift imports an adapter's recorded plugins wherever the adapter is used, and these need not be there.
    self.external_plugins = [path for path in self.external_plugins if Path(path).name not in FOR_TRAINING_ONLY]
    _save_args(self, *args, **kwargs)


_init_device, SftArguments._init_device = SftArguments._init_device, _init_device_or_cpu
_init_model_kwargs = SftArguments._init_model_kwargs
SftArguments._init_model_kwargs = _init_model_kwargs_with_variables
_create_optimizer, Seq2SeqTrainer.create_optimizer = Seq2SeqTrainer.create_optimizer, _optimizer_for_deepspeed
_save_args, SftArguments.save_args = SftArguments.save_args, _save_args_for_use_anywhere

if tuple(int(part) for part in swift.__version__.split(".")[:2]) < (4, 1) and (lost := overridden_flags(sys.argv[1:])):
    advice = f"In ms-swift {swift.__version__} the config beats flags. Copy the YAML, and change the value in the copy."
    sys.exit("\n".join([*(f"error: {line}" for line in lost), advice]))
