"""`ccicl reproduce`: what it does and prints."""

import argparse
from collections import Counter
from pathlib import Path

from ccicl.cli import report
from ccicl.experiments.dry_run import confirm_uploads, describe
from ccicl.experiments.layout import Layout
from ccicl.experiments.needs import fetch
from ccicl.experiments.pipeline import Pipeline
from ccicl.experiments.plans.plan import load_plans
from ccicl.experiments.plans.swaps import CPU, read_swaps, request_of
from ccicl_core.errors import DataError, first_cause
from ccicl_core.terminal import printable, say


def run(options: argparse.Namespace) -> int:
    if options.max_cost is not None and not 0 <= options.max_cost <= 10**9:
        raise DataError(f"--max-cost {options.max_cost:g}: expected an amount in US dollars")
    plans = load_plans(options.plans)
    flags = {name: getattr(options, name) for name in ("episodes", "image_size", "without")}
    swaps = read_swaps(options.swap, plans, **flags)
    swaps.request = request_of(vars(options))
    out = options.out or Path("runs", "stand-ins" if CPU in options.swap else "paper")
    work = Pipeline(plans, swaps, Layout(out), options.engine, options.controls, options.max_cost)
    if options.dry_run:
        for line in describe(work):
            print(printable(line))
        return 0
    if options.fetch:
        fetch(work)
        say(f"On the other machine, set HF_HUB_OFFLINE=1 and run the same command without --fetch, with --out {out}.")
        return int(any(task.cell.error for task in work.tasks))
    cells = work.run() if options.yes else work.run(confirm_uploads)
    errors = Counter(first_cause(cell.error) for cell in cells if cell.error)
    say(f"\n{len(cells) - errors.total():,} of {len(cells):,} cells are whole.")
    for error, count in errors.most_common():
        say(f"  {count:,} cell(s): {error}")
    if errors:
        say("Once that is mended, the same command runs only what is left.")
    if any(cell.identity for cell in cells) and (page := report.write_beside(out)):
        say(f"Report: {page}")
    return 1 if errors else 0
