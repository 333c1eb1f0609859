"""`ccicl demo`."""

import argparse
import time

from ccicl.cli import report
from ccicl.cli.train import how_to_serve
from ccicl.demo.customers import show_customers
from ccicl.demo.loop import RECIPES, SPEC, DemoLoop
from ccicl.demo.steps import begin
from ccicl.demo.summary import sentences, summary_table
from ccicl.experiments.plans.parts import DataSet, Runner
from ccicl_core.terminal import plain_console, printable, say

EPISODES = 40


def run(options: argparse.Namespace) -> int:
    start, out = time.monotonic(), plain_console(stderr=False)
    begin("judge", is_alone=options.quick)
    lines = show_customers(options.out / "customers")
    out.print(printable("\n".join(["", *lines])), soft_wrap=True)
    if options.quick:
        return 0
    loop = DemoLoop.of(
        Runner(model="smolvlm"),
        DataSet(spec=SPEC),
        options.out,
        recipes=RECIPES,
        episodes=EPISODES,
        engine=options.engine,
        controls=options.controls,
    )
    loop.run()
    begin("report")
    page, results = report.write_beside(options.out), loop.by_title()
    last = loop.trainings[-1]
    say(how_to_serve(last.model, last.rows.recipe.name, last.folder.adapter))
    out.print(summary_table(results))
    out.print("\n".join(sentences(results)), soft_wrap=True)
    say("\nTook {} min {} s.".format(*divmod(round(time.monotonic() - start), 60)))
    if page:
        say(f"Report: {page}")
    return 1 if any(result.failed for group in results.values() for result in group) else 0
