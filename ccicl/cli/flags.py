"""The flags of `ccicl`. It loads no library and no command, so that --help is quick."""

import argparse
import os
from importlib.metadata import version
from pathlib import Path
from typing import get_args

from ccicl.cli import judging_flags
from ccicl.experiments.plans.shipped import SHIPPED
from ccicl_core.commands import add_trust_flag
from ccicl_core.engines.flag_values import ANY_MODEL, Engine, Zero
from data_prep.flag_values import ANY_RECIPE, BUILT_IN, DEFAULT_SEED
from eval_client.chat.endpoints import HOSTED
from eval_client.chat.request_flags import add_request_flags


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "ccicl", description="Train, serve and measure models whose decision boundary is set by a few examples."
    )
    parser.add_argument("--version", action="version", version=version("ccicl"))
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose, add_flags in (
        ("demo", "judge solar cells for two customers, then train and score a small model", _demo),
        ("run", "the whole loop on your own images", _run),
        ("train", "train a model on built data", _train),
        ("zoom", "crop built data's pictures to what is unusual in them", _zoom),
        ("doctor", "check that this machine can train and serve a model", _doctor),
        ("judge", "sort new images by OK and reject examples", judging_flags.judge),
        ("criterion", "save examples as one file, change it, and test it", judging_flags.criterion),
        ("station", "judge pictures over HTTP, with a page for the line", judging_flags.station),
        ("compare", "the paired difference of two runs", _compare),
        ("reproduce", "the paper's experiments, or your own plan", _reproduce),
        ("report", "a page, tables and figures from runs", _report),
        ("cache", "show and prune the cache", _cache),
        ("draft", "have a model propose tiers, clips or views", _draft),
    ):
        add_flags(command := commands.add_parser(name, help=purpose, allow_abbrev=False))
        if name in ("run", "train", "doctor", "reproduce"):
            add_trust_flag(command)
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def _gigabytes(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of gigabytes")
    return float(text)


def _demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("runs/demo"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--quick", action="store_true", help="only judge the cells: a minute, and nothing is trained")
    _loop(parser)


def _run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("spec", metavar="SPEC", help=f"a YAML file, or one of {', '.join(BUILT_IN)}")
    add(
        "--root", metavar="SOURCE", help="as for python -m data_prep build (solar, cells and mixups download their own)"
    )
    add("--out", type=Path, metavar="DIR", help="default: runs/ and the spec's file name")
    add("--model", help=f"{ANY_MODEL}; default: qwen25 with a GPU, smolvlm without")
    add("--weights", metavar="DIR", help="a folder or Hub name to use instead of the config's model")
    add("--episodes", type=int, metavar="N", help="at most N episodes in each split")
    add("--image-size", type=int, metavar="PX", help="default: 512 for smolvlm, else 448")
    add("--crop", metavar="BOX", help="keep LEFT,TOP,RIGHT,BOTTOM of each image, in pixels or percent")
    add("--skip-unreadable", action="store_true", help="warn of damaged and missing files, and go on without them")
    add("--encoding", metavar="NAME", help="as for python -m data_prep build")
    add("--max-length", type=_positive, metavar="TOKENS", help="as for ccicl train")
    add("--seed", type=int, default=DEFAULT_SEED, help="of the episodes; default: %(default)s")
    add("--recipe", action="append", help=f"{ANY_RECIPE}; default: mct, the paper's; several may be given")
    _loop(parser)
    add_request_flags(parser)


def _loop(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--engine", choices=get_args(Engine), default="auto", help="as for python -m serve")
    add("--no-controls", dest="controls", action="store_false", help="leave out crossed and blank-shots")


def _train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help=ANY_MODEL)
    add("--data", type=Path, required=True, metavar="DIR", help="a folder from python -m data_prep build")
    add("--out", type=Path, metavar="DIR", help="default: runs/MODEL-DATA; the adapter goes in its adapter/")
    add("--weights", metavar="DIR", help="a folder or Hub name to use instead of the config's model")
    add("--max-length", type=_positive, metavar="TOKENS", help="default: the config's, or for video what the rows need")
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


def _doctor(parser: argparse.ArgumentParser) -> None:
    parser.description = "Check the GPU, driver, torch, compiler, memory and disk for a model. It fails on a problem."
    add = parser.add_argument
    add("model", nargs="?", help=f"{ANY_MODEL}; default: qwen25 with a GPU, smolvlm without")
    add("--weights", metavar="DIR", help="a folder or Hub name to use instead of the config's model")
    add("--engine", choices=get_args(Engine), default="auto", help="as for python -m serve")


def _cache(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Show what the cache holds. All of it can be made again. Prune it only when nothing is running."
    )
    parser.add_argument(
        "--prune", nargs="*", metavar="PART", help="remove these parts; default: all but drafts and engines"
    )


def _zoom(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Write the same episodes with each picture cropped to its most unusual region. No label is used."
    )
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder from python -m data_prep build")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the new rows and media")


def _compare(parser: argparse.ArgumentParser) -> None:
    parser.description = "Compare two runs on the episodes that they share. Differences are the second minus the first."
    add = parser.add_argument
    add("first", metavar="RUN[:MODEL]", help="the --out folder of eval_client or ccicl run, and a model in it")
    add("second", nargs="?", metavar="RUN[:MODEL]", help="default: each other model in the first folder")
    add(
        "--data", nargs="+", action="extend", default=[], type=Path, metavar="FILE", help="default: all that were asked"
    )
    add("--json", action="store_true", help="print JSON; the tables go to standard error")


def _reproduce(parser: argparse.ArgumentParser) -> None:
    parser.description = "Build, train, serve and score what the plans need, and write a report. It resumes."
    add = parser.add_argument
    add("plans", nargs="+", metavar="PLAN", help=f"a YAML file, one of {', '.join(SHIPPED)}, or all")
    add("--out", type=Path, metavar="DIR", help="default: runs/paper, and runs/stand-ins with --swap cpu")
    add(
        "--swap",
        action="append",
        default=[],
        metavar="NAME=OTHER",
        help="another model or data set, as in qwen25=smolvlm; or a YAML file of swaps; or cpu, for small stand-ins",
    )
    add("--without", action="append", default=[], metavar="NAME", help="leave out a model or a data set")
    add("--episodes", type=int, metavar="N", help="at most N episodes in each split")
    add("--image-size", type=int, metavar="PX", help="default: 448, and 224 for video")
    add("--engine", choices=get_args(Engine), default="auto", help="as for python -m serve")
    add("--no-controls", dest="controls", action="store_false", help="leave out the controls")
    add("--max-cost", type=float, metavar="USD", help="a limit on what all hosted models may cost together")
    add("--yes", action="store_true", help="send pictures to the plans' hosted models without asking")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--dry-run", action="store_true", help="list the steps, what they need and what is missing; run nothing")
    add("--fetch", action="store_true", help="only download and build all that a machine with no network will need")
    add_request_flags(parser)


def _report(parser: argparse.ArgumentParser) -> None:
    parser.description = "Write one HTML page, with tables and figures beside it, from the logs of runs."
    add = parser.add_argument
    add(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="the --out of reproduce, run or eval_client, or a folder of them",
    )
    add("--out", type=Path, metavar="DIR", help="default: RUN/report, or report for several")
    add("--no-pictures", dest="pictures", action="store_false", help="leave the data's pictures out of the page")


def _draft(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(dest="step", required=True)
    tiers = steps.add_parser("tiers", help="rank sub-categories by severity, into a spec", allow_abbrev=False)
    tiers.add_argument("root", type=Path, metavar="SOURCE", help="as for python -m data_prep init")
    tiers.add_argument("--out", type=Path, metavar="FILE", help="default: the source's name, with .yaml")
    tiers.add_argument(
        "--pictures", type=int, choices=range(9), default=2, metavar="N", help="of each class, 0 to 8; default: 2"
    )

    clips = steps.add_parser("clips", help="propose the ranges of anomalies in videos", allow_abbrev=False)
    clips.add_argument("root", type=Path, metavar="DIR", help="a folder with videos")
    clips.add_argument("--spec", default="video", help="whose classes are on offer; default: %(default)s")
    clips.add_argument("--window", type=_positive, default=4, metavar="SECONDS", help="of each question; default: 4")
    clips.add_argument("--out", type=Path, default=Path("clips.csv"), metavar="FILE", help="default: %(default)s")

    views = steps.add_parser("views", help="propose each image's view", allow_abbrev=False)
    views.add_argument("root", metavar="SOURCE", help="as --root for python -m data_prep build")
    views.add_argument("--spec", help="ask only of the images that it uses; parquet shards need one")
    views.add_argument("--views", default="axial,coronal,sagittal", metavar="NAMES", help="default: %(default)s")
    views.add_argument("--out", type=Path, default=Path("views.csv"), metavar="FILE", help="default: %(default)s")

    for step in (tiers, clips, views):
        step.add_argument("--encoding", metavar="NAME", help="as for python -m data_prep build")
        add = step.add_argument_group("the model", "as for python -m eval_client").add_argument
        add("--endpoint", required=True, metavar="URL|openai|gemini")
        add("--model", metavar="NAME", help="needed where a server has several")
        add("--provider", choices=HOSTED)
        add("--image-size", type=_positive, metavar="PX", help="default: 448, and 224 for frames")
        add("--concurrency", type=int, metavar="N")
        judging_flags.add_consent_flags(step)
        add("--price", type=float, nargs=2, metavar=("IN", "OUT"))
        add("--dry-run", action="store_true", help="forecast the requests and their cost, and ask nothing")
        add_request_flags(step)
