"""`ccicl train`: what it does and prints."""

import argparse
import shlex
from dataclasses import fields
from pathlib import Path

import yaml

from ccicl.training.folder import TrainingFolder
from ccicl.training.overrides import changed, parse_setting
from ccicl.training.ranks import Ranks
from ccicl.training.rows import TrainingRows
from ccicl.training.training import Training
from ccicl_core.engines.environments import NotInstalled
from ccicl_core.engines.models import Model, load_model
from ccicl_core.engines.nvidia import gpus
from ccicl_core.errors import EngineError
from ccicl_core.terminal import say
from serve.adapters import check_path


def run(options: argparse.Namespace) -> None:
    ranks = Ranks(**{field.name: getattr(options, field.name) for field in fields(Ranks)})
    changes = dict(map(parse_setting, options.set))
    rows = TrainingRows.load(options.data)
    recipe = rows.recipe
    if ranks.deepspeed and recipe.is_computed:
        raise EngineError(f"{rows.file}: is for the recipe {recipe.name}, which cannot use --deepspeed")
    model = load_model(options.model, options.weights, recipe.config)
    model = changed(model.for_image_size(rows.chosen_image_size), changes)
    folder = TrainingFolder(options.out or Path("runs", f"{model.name}-{rows.file.resolve().parent.name}"))
    check_path(folder.adapter)
    training = Training(model, rows, folder, ranks, options.max_length, options.vision_cache)
    if options.dry_run:
        try:
            print(training.config, end="")
        except NotInstalled as error:
            say(f"{error}\nThe images of all {len(rows.rows):,} rows are there, but their tokens were not counted.")
            say("These are the settings before they are fitted to the rows:")
            print(yaml.safe_dump(model.swift, sort_keys=False), end="")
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
        say(how_to_serve(model, recipe.name, folder.adapter))
        print(folder.adapter)


def how_to_serve(model: Model, adapter_name: str, adapter: Path) -> str:
    name, weights = model.typed or (model.name, None)
    words = [name, "--adapter", f"{adapter_name}={adapter}", *(["--weights", weights] if weights else [])]
    return f"To serve the adapter: python -m serve {shlex.join(words)}"
