"""`ccicl run` and `ccicl demo`."""

import argparse
import time
from pathlib import Path
from typing import get_args

from ccicl import report_command, train_command
from ccicl.loop import Loop
from data_prep.names import RecipeName
from engines.environments import TRAIN, has_gpu
from engines.models import load_model
from eval_client.terminal import say

DEMO_EPISODES = 48


def _demo(options: argparse.Namespace) -> Loop:
    say(
        f"The demo makes two adapters for SmolVLM-256M from {DEMO_EPISODES} episodes of solar cells: by the paper's "
        f"recipe, mct, and by ours, wired. It then scores them and the base model on {DEMO_EPISODES} others.\n"
        "The first run takes 15 to 30 minutes on 2 cores, and needs about "
        f"{TRAIN.gigabytes + 1} GB of disk. Later runs skip the steps that are finished."
    )
    return Loop(
        "solar",
        load_model("smolvlm"),
        options.out,
        episodes=DEMO_EPISODES,
        engine=options.engine,
        controls=options.controls,
        recipes=get_args(RecipeName),
    )


def _run(options: argparse.Namespace) -> Loop:
    model = load_model(options.model or ("qwen25" if has_gpu() else "smolvlm"), options.weights)
    train_command.warn_of_hardware(model, options.weights)
    return Loop(
        options.spec,
        model,
        options.out or Path("runs", Path(options.spec).stem),
        root=options.root,
        seed=options.seed,
        image_size=options.image_size,
        episodes=options.episodes,
        engine=options.engine,
        crop=options.crop,
        skip_unreadable=options.skip_unreadable,
        max_length=options.max_length,
        controls=options.controls,
        recipes=list(dict.fromkeys(options.recipe or ["mct"])),
    )


def run(options: argparse.Namespace) -> int:
    start = time.monotonic()
    loop = (_demo if options.command == "demo" else _run)(options)
    results = loop.run()
    page = report_command.write_beside(loop.out)
    minutes, seconds = divmod(round(time.monotonic() - start), 60)
    say(f"Took {minutes} min {seconds} s.")
    if page:
        say(f"Report: {page}")
    return 1 if any(result.failed for result in results) else 0
