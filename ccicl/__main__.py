"""The `ccicl` command, also `python -m ccicl`."""

import argparse
import sys
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import get_args

from ccicl import compare_command, draft_command, judge_command, report_command, reproduce_command, train_command
from ccicl.loop import Loop
from ccicl.steps import FAILURES
from data_prep.options import DEFAULT_SEED, RecipeName
from data_prep.spec_file import BUILT_IN
from engines.environments import TRAIN, has_gpu
from engines.models import MODEL_NAMES, load_model
from engines.process import interrupt_on_termination, warn_of_image_variables
from eval_client.terminal import say
from serve.commands import Engine

DEMO_EPISODES = 48
WITHOUT_ENGINES = {"compare": compare_command.run, "report": report_command.run, "draft": draft_command.run}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "ccicl", description="Train, serve and measure models whose decision boundary is set by a few examples."
    )
    parser.add_argument("--version", action="version", version=version("ccicl"))
    commands = parser.add_subparsers(dest="command", required=True)

    demo = commands.add_parser("demo", help="the whole loop on solar cells, with a small model", allow_abbrev=False)
    demo.add_argument("--out", type=Path, default=Path("runs/demo"), metavar="DIR", help="default: %(default)s")

    run = commands.add_parser("run", help="the whole loop on your own images", allow_abbrev=False)
    add = run.add_argument
    add("spec", metavar="SPEC", help=f"a YAML file, or one of {', '.join(BUILT_IN)}")
    add("--root", metavar="SOURCE", help="as for python -m data_prep build (solar downloads its own)")
    add("--out", type=Path, metavar="DIR", help="default: runs/ and the spec's file name")
    add("--model", choices=MODEL_NAMES, help="default: qwen25 with a GPU, smolvlm without")
    add("--weights", metavar="DIR", help="a folder or Hub name to use instead of the config's model")
    add("--episodes", type=int, metavar="N", help="at most N episodes in each split")
    add("--image-size", type=int, metavar="PX", help="default: 256 for smolvlm, else 448")
    add("--crop", metavar="BOX", help="keep LEFT,TOP,RIGHT,BOTTOM of each image, in pixels or percent")
    add("--skip-unreadable", action="store_true", help="warn of damaged and missing files, and go on without them")
    add("--max-length", type=train_command.positive, metavar="TOKENS", help="as for ccicl train")
    add("--seed", type=int, default=DEFAULT_SEED, help="of the episodes; default: %(default)s")
    add(
        "--recipe",
        action="append",
        choices=get_args(RecipeName),
        help="default: mct, the paper's; several may be given",
    )

    for command in (demo, run):
        command.add_argument("--engine", choices=get_args(Engine), default="auto", help="as for python -m serve")
        command.add_argument(
            "--no-controls", dest="controls", action="store_false", help="leave out crossed and blank-shots"
        )

    train_command.add_arguments(commands.add_parser("train", help="train a model on built data", allow_abbrev=False))
    judge = commands.add_parser("judge", help="sort new images by OK and reject examples", allow_abbrev=False)
    judge_command.add_arguments(judge)
    compare = commands.add_parser("compare", help="the paired difference of two runs", allow_abbrev=False)
    compare_command.add_arguments(compare)
    reproduce = commands.add_parser("reproduce", help="the paper's experiments, or your own plan", allow_abbrev=False)
    reproduce_command.add_arguments(reproduce)
    report = commands.add_parser("report", help="a page, tables and figures from runs", allow_abbrev=False)
    report_command.add_arguments(report)
    draft = commands.add_parser("draft", help="have a model propose tiers, clips or views", allow_abbrev=False)
    draft_command.add_arguments(draft)
    return parser


def _demo(options: argparse.Namespace) -> Loop:
    say(
        f"The demo makes two adapters for SmolVLM-256M from {DEMO_EPISODES} episodes of solar cells: by the paper's "
        f"recipe, mct, and by ours, wired. It then scores them and the base model on {DEMO_EPISODES} others.\n"
        "The first run takes about 30 minutes on 2 cores, and needs about "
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


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    interrupt_on_termination()
    start = time.monotonic()
    try:
        if options.command in WITHOUT_ENGINES:
            WITHOUT_ENGINES[options.command](options)
            return 0
        if options.command == "judge":
            return judge_command.run(options)
        warn_of_image_variables()
        if options.command == "reproduce":
            return reproduce_command.run(options)
        if options.command == "train":
            train_command.run(options)
            return 0
        loop = (_demo if options.command == "demo" else _run)(options)
        results = loop.run()
        page = report_command.write_beside(loop.out)
    except FAILURES as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        say("Stopped. The same command goes on from the last checkpoint, picture or answer.")
        return 130
    minutes, seconds = divmod(round(time.monotonic() - start), 60)
    say(f"Took {minutes} min {seconds} s.")
    if page:
        say(f"Report: {page}")
    return 1 if any(result.failed for result in results) else 0


if __name__ == "__main__":
    sys.exit(main())
