"""What `python -m eval_client` does and prints."""

import argparse
import asyncio
import json
import sys
from collections.abc import Sequence

from ccicl_core.consent import confirm
from ccicl_core.errors import FAILURES, EvalError
from ccicl_core.terminal import printable, say
from eval_client.cost.budget import OverBudget
from eval_client.job import Job
from eval_client.output.tables import print_results
from eval_client.scoring.history import stored_results
from eval_client.scoring.results import Result


def _ask_consent(job: Job) -> None:
    job.backend.check_key()
    forecasts = asyncio.run(job.forecast())
    if not any(forecast.requests for forecast in forecasts):
        return
    what = (
        f"This uploads the images of every built set to {job.backend.address}, gated or private ones too, at your cost."
    )
    confirm(f"{what}\n{job.backend.describe(forecasts)}", "Nothing was sent. Name the files with --data.")


def _dry_run(job: Job, options: argparse.Namespace) -> int:
    forecasts = asyncio.run(job.forecast())
    print(printable(job.backend.describe(forecasts)), file=sys.stderr if options.json else sys.stdout)
    if options.json:
        print(json.dumps([forecast.as_json() for forecast in forecasts], indent=2))
    return 0


def _report(results: Sequence[Result], ending: EvalError | None, options: argparse.Namespace) -> int:
    if any(result.replies for result in results):
        print_results(results, stderr=options.json, details=options.details)
    if options.json:
        print(json.dumps([result.as_json(details=options.details) for result in results], indent=2))
    failed = sum(result.failed for result in results)
    if ending:
        say(str(ending) if isinstance(ending, OverBudget) else f"error: {ending}")
    elif failed:
        say(
            f"{failed:,} rows have no reply."
            + ("" if not options.endpoint else " The same command asks for those alone.")
        )
    return 1 if failed or ending else 0


def run(options: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    try:
        job = Job.from_flags(**vars(options))
        backend = None if options.offline else job.backend
    except ValueError as error:
        parser.error(str(error))
    try:
        if backend is None:
            return _report(stored_results(job.out, options.models, job.data, job.limit, job.seed), None, options)
        if options.dry_run:
            return _dry_run(job, options)
        if not job.data and asyncio.run(backend.may_upload()):
            _ask_consent(job)
        return _report(*asyncio.run(job.run()), options)
    except FAILURES as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        say(f"Stopped. The answers so far are in {options.out}, and the same command resumes.")
        return 130
