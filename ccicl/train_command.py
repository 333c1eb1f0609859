"""`ccicl train`: its flags, and what it prints."""

import argparse
import os
import shlex
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, get_args

import yaml

from ccicl.ranks import Ranks, Zero
from ccicl.run_folder import RunFolder
from ccicl.training import Training
from ccicl.training_rows import TrainingRows
from engines.environments import gpus
from engines.errors import EngineError
from engines.models import MODEL_NAMES, Model, load_model
from eval_client.terminal import say
from serve.commands import VLLM_RANKS, room_for_rank

ADAPTER_NAME = "mct"
_HAS_A_FLAG = {
    "model": "--weights",
    "dataset": "--data",
    "output_dir": "--out",
    "max_length": "--max-length",
    "deepspeed": "--deepspeed",
}
# Resuming, and the promise that no row is dropped or cut, rest on these.
_FIXED = {
    *("strict", "truncation_strategy", "split_dataset_ratio", "external_plugins", "add_version"),
    *("resume_from_checkpoint", "save_strategy", "save_total_limit", "save_only_model"),
}
_NUMBERS = ("per_device_train_batch_size", "gradient_accumulation_steps", "num_train_epochs", "max_steps", "save_steps")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def _gigabytes(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of gigabytes")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", choices=MODEL_NAMES)
    add("--data", type=Path, required=True, metavar="DIR", help="a folder from python -m data_prep build")
    add("--out", type=Path, metavar="DIR", help="default: runs/MODEL-DATA; the adapter goes in its adapter/")
    add("--weights", metavar="DIR", help="a folder or Hub name to use instead of the config's model")
    add("--max-length", type=positive, metavar="TOKENS", help="default: the config's, or for video what the rows need")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a swift setting; many may be given")
    add("--vision-cache", type=_gigabytes, metavar="GB", help="its bound in each rank; 0 turns it off")
    add("--dry-run", action="store_true", help="check and count the rows, print the swift config, and train nothing")
    add = parser.add_argument_group(
        "several GPUs or nodes", "swift's variables, such as NNODES, give defaults"
    ).add_argument
    add("--nproc-per-node", type=int, default=os.environ.get("NPROC_PER_NODE", 1), metavar="N", help="one for each GPU")
    add("--nnodes", type=int, default=os.environ.get("NNODES", 1), metavar="N", help="run the command on each")
    add("--node-rank", type=int, default=os.environ.get("NODE_RANK", 0), metavar="N", help="this node's, from 0")
    add("--master-addr", default=os.environ.get("MASTER_ADDR"), metavar="HOST", help="the address of node 0")
    add("--master-port", type=int, default=os.environ.get("MASTER_PORT"), metavar="PORT", help="default: 29500")
    add("--deepspeed", choices=get_args(Zero), help="zero3 splits the weights among the ranks")


def run(options: argparse.Namespace) -> None:
    ranks = Ranks(**{field.name: getattr(options, field.name) for field in fields(Ranks)})
    changes = dict(map(parse_setting, options.set))
    rows = TrainingRows.load(options.data)
    model = load_model(options.model, options.weights).for_image_size(rows.image_size)
    changes["model_kwargs"] = model.swift["model_kwargs"] | changes.get("model_kwargs", {})
    model = replace(model, swift=model.swift | changes)
    folder = RunFolder(options.out or Path("runs", f"{model.name}-{rows.file.resolve().parent.name}"))
    training = Training(model, rows, folder, ranks, options.max_length, options.vision_cache)
    if options.dry_run:
        print(training.config, end="")
        return
    folder.refuse_foreign_files()
    if training.is_finished():
        say(f"Skipped: {folder.adapter} is trained on these rows already.")
    else:
        warn_of_hardware(model, options.weights)
        if (visible := len(gpus())) > 1 and not ranks.uses_torchrun:
            say(
                f"One process will spread the model over {visible} GPUs. If it fits on one, --nproc-per-node is faster."
            )
        training.run()
    if ranks.node_rank == 0:
        say(how_to_serve(model, folder.adapter))
        print(folder.adapter)


def parse_setting(text: str) -> tuple[str, Any]:
    key, _, written = text.partition("=")
    key = key.strip().replace("-", "_")
    if not key.isidentifier() or not written:
        raise EngineError(f"--set {text}: write it as KEY=VALUE, for example learning_rate=5e-5")
    if key in _HAS_A_FLAG:
        raise EngineError(f"--set {text}: use {_HAS_A_FLAG[key]} for that")
    if key in _FIXED:
        raise EngineError(f"--set {text}: `ccicl train` relies on its own {key}; for another, run plain swift")
    try:
        value = yaml.safe_load(written)
    except yaml.YAMLError:
        value = written
    if not isinstance(value, bool | int | float | list | dict) or key.endswith("_regex"):
        value = written
    kinds = (int, float) if key == "num_train_epochs" else (int,)
    if key in _NUMBERS and not (type(value) in kinds and 0 < value < 1e9):
        raise EngineError(f"--set {text}: expected a number above 0")
    if key == "model_kwargs" and not isinstance(value, dict):
        raise EngineError(f"--set {text}: expected keys and values, such as '{{max_pixels: 200704}}'")
    return key, value


def warn_of_hardware(model: Model, own_weights: str | None) -> None:
    if not (model.card.cpu_image_size or own_weights or gpus()):
        say(f"Warning: no GPU found, and {model.weights} is too large to train on most CPUs. Try the model smolvlm.")


def how_to_serve(model: Model, adapter: Path) -> str:
    words = [model.name, "--adapter", f"{ADAPTER_NAME}={adapter}"]
    if model.weights != load_model(model.name).weights:
        words += ["--weights", model.weights]
    if (room := room_for_rank(int(model.swift.get("lora_rank", 8)))) > VLLM_RANKS[0]:
        words += ["--max-lora-rank", str(room)]
    return f"To serve the adapter: python -m serve {shlex.join(words)}"
