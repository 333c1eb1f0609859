"""`ccicl run`: its plan, and what it prints."""

import argparse
import time
from pathlib import Path

from ccicl.cli import report
from ccicl.cli.train import how_to_serve
from ccicl.experiments.plans.parts import DataSet, Runner
from ccicl.experiments.plans.swaps import request_of
from ccicl.experiments.single_run import SingleRun
from ccicl_core.engines.nvidia import has_gpu
from ccicl_core.terminal import say
from eval_client.log.answer_log import LOG_NAME
from eval_client.output.tables import print_results


def _plan(options: argparse.Namespace) -> SingleRun:
    # Validating would make the weights' path absolute, and a stored adapter's folder is named after it as typed.
    name = options.model or ("qwen25" if has_gpu() else "smolvlm")
    request = request_of(vars(options))
    model = Runner.model_construct(model=name, weights=options.weights, max_length=options.max_length, **request)
    return SingleRun.of(
        model,
        DataSet.model_construct(
            **{key: getattr(options, key) for key in ("spec", "root", "seed", "crop", "skip_unreadable", "encoding")}
        ),
        options.out or Path("runs", Path(options.spec).stem),
        recipes=list(dict.fromkeys(options.recipe or ["mct"])),
        episodes=options.episodes,
        image_size=options.image_size,
        engine=options.engine,
        controls=options.controls,
    )


def run(options: argparse.Namespace) -> int:
    start = time.monotonic()
    work = _plan(options)
    work.run()
    out, results = work.layout.out, work.results
    say("")
    print_results(results)
    say(f"Replies: {out / LOG_NAME}\nScores:  {out / 'run.json'}")
    for training in work.trainings:
        say(how_to_serve(training.model, training.rows.recipe.name, training.folder.adapter))
    page = report.write_beside(out)
    minutes, seconds = divmod(round(time.monotonic() - start), 60)
    say(f"Took {minutes} min {seconds} s.")
    if page:
        say(f"Report: {page}")
    return 1 if any(result.failed for result in results) else 0
