"""`ccicl train`: what it does and prints."""

import argparse
import shlex
from dataclasses import fields
from pathlib import Path

from ccicl.training.folder import TrainingFolder
from ccicl.training.overrides import changed, parse_setting
from ccicl.training.ranks import Ranks
from ccicl.training.rows import TrainingRows
from ccicl.training.training import Training
from ccicl_core.engines.flag_values import VLLM_RANKS
from ccicl_core.engines.models import Model, load_model
from ccicl_core.engines.nvidia import gpus
from ccicl_core.errors import EngineError
from ccicl_core.terminal import say
from data_prep.recipes import recipe_named
from serve.adapters import check_path
from serve.engine_command import room_for_rank


def run(options: argparse.Namespace) -> None:
    ranks = Ranks(**{field.name: getattr(options, field.name) for field in fields(Ranks)})
    changes = dict(map(parse_setting, options.set))
    rows = TrainingRows.load(options.data)
    recipe = rows.manifest.options.recipe
    if ranks.deepspeed and not recipe_named(recipe).uses_gradients:
        raise EngineError(f"{rows.file}: is for the recipe {recipe}, which keeps no gradients; leave out --deepspeed")
    model = changed(load_model(options.model, options.weights, recipe).for_image_size(rows.image_size), changes)
    folder = TrainingFolder(options.out or Path("runs", f"{model.name}-{rows.file.resolve().parent.name}"))
    check_path(folder.adapter)
    training = Training(model, rows, folder, ranks, options.max_length, options.vision_cache)
    if options.dry_run:
        print(training.config, end="")
        return
    folder.refuse_foreign_files()
    if training.is_finished():
        say(f"Skipped: {folder.adapter} is trained on these rows already.")
    else:
        if (visible := len(gpus())) > 1 and not ranks.uses_torchrun:
            say(
                f"One process will spread the model over {visible} GPUs. If it fits on one, --nproc-per-node is faster."
            )
        training.run()
    if ranks.node_rank == 0:
        say(how_to_serve(model, folder.adapter))
        print(folder.adapter)


def how_to_serve(model: Model, adapter: Path) -> str:
    name, weights = model.typed or (model.name, None)
    words = [name, "--adapter", f"{model.recipe}={adapter}", *(["--weights", weights] if weights else [])]
    if (room := room_for_rank(int(model.swift.get("lora_rank", 8)))) > VLLM_RANKS[0]:
        words += ["--max-lora-rank", str(room)]
    return f"To serve the adapter: python -m serve {shlex.join(words)}"
