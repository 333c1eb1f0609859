"""`ccicl reproduce`: its flags, and what it prints."""

import argparse
from collections import Counter
from pathlib import Path
from typing import get_args

from ccicl import report_command
from ccicl.reproducing.dry_run import describe
from ccicl.reproducing.plan import SHIPPED, load_plans
from ccicl.reproducing.run import Reproduction
from ccicl.reproducing.swaps import CPU, read_swaps
from data_prep import DataError
from eval_client.terminal import printable, say
from serve.commands import Engine


def add_arguments(parser: argparse.ArgumentParser) -> None:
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
    add("--dry-run", action="store_true", help="list the steps, what is missing and the hosted cost; run nothing")


def run(options: argparse.Namespace) -> int:
    if options.max_cost is not None and not 0 <= options.max_cost <= 10**9:
        raise DataError(f"--max-cost {options.max_cost:g}: expected an amount in US dollars")
    plans = load_plans(options.plans)
    flags = {name: getattr(options, name) for name in ("episodes", "image_size", "without")}
    swaps = read_swaps(options.swap, plans, **flags)
    out = options.out or Path("runs", "stand-ins" if CPU in options.swap else "paper")
    work = Reproduction(plans, swaps, out, options.engine, options.controls, options.max_cost)
    if options.dry_run:
        for line in describe(work):
            print(printable(line))
        return 0
    cells = work.run()
    errors = Counter(cell.error.partition("\n")[0] for cell in cells if cell.error)
    say(f"\n{len(cells) - errors.total():,} of {len(cells):,} cells are whole.")
    for error, count in errors.most_common():
        say(f"  {count:,} cell(s): {error}")
    if errors:
        say("Once that is mended, the same command runs only what is left.")
    if any(cell.identity for cell in cells) and (page := report_command.write_beside(out)):
        say(f"Report: {page}")
    return 1 if errors else 0
