"""`ccicl train`: its flags, and what it prints."""

import argparse
import os
import shlex
from dataclasses import fields
from pathlib import Path
from typing import get_args

from ccicl.ranks import Ranks, Zero
from ccicl.run_folder import RunFolder
from ccicl.settings import changed, parse_setting
from ccicl.training import Training
from ccicl.training_rows import TrainingRows
from engines.environments import gpus
from engines.errors import EngineError
from engines.models import MODEL_NAMES, Model, load_model
from eval_client.terminal import say
from serve.adapters import check_path
from serve.commands import VLLM_RANKS, room_for_rank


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
    if ranks.deepspeed and rows.recipe == "wired":
        raise EngineError(f"{rows.file}: is for the recipe wired, which keeps no gradients; leave out --deepspeed")
    model = changed(load_model(options.model, options.weights, rows.recipe).for_image_size(rows.image_size), changes)
    folder = RunFolder(options.out or Path("runs", f"{model.name}-{rows.file.resolve().parent.name}"))
    check_path(folder.adapter)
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


def warn_of_hardware(model: Model, own_weights: str | None) -> None:
    if not (model.card.cpu_image_size or own_weights or gpus()):
        say(f"Warning: no GPU found, and {model.weights} is too large to train on most CPUs. Try the model smolvlm.")


def how_to_serve(model: Model, adapter: Path) -> str:
    words = [model.name, "--adapter", f"{model.recipe}={adapter}"]
    if model.weights != load_model(model.name).weights:
        words += ["--weights", model.weights]
    if (room := room_for_rank(int(model.swift.get("lora_rank", 8)))) > VLLM_RANKS[0]:
        words += ["--max-lora-rank", str(room)]
    return f"To serve the adapter: python -m serve {shlex.join(words)}"
