"""What `python -m eval_client` does and prints."""

import argparse
import asyncio
import json
import sys
from collections.abc import Sequence
from dataclasses import fields

from data_prep.rows import DataError
from eval_client.budget import OverBudget
from eval_client.errors import EvalError
from eval_client.forecasts import in_words, work_in_words
from eval_client.history import stored_results
from eval_client.job import Job
from eval_client.results import Result
from eval_client.table import print_results
from eval_client.terminal import printable, say


def _ask_consent(job: Job) -> None:
    job.check_key()
    forecasts = asyncio.run(job.forecast())
    if not any(one.requests for one in forecasts):
        return
    say(f"This uploads the images of every built set to {job.target.url}, gated or private ones too, at your cost.")
    say(in_words(forecasts, is_hosted=True))
    say("Go on? [y/N]" if sys.stdin.isatty() else "There is no terminal to confirm that on.")
    if not sys.stdin.isatty() or sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise EvalError("nothing was sent. Name the files with --data.")


def _dry_run(job: Job, options: argparse.Namespace) -> int:
    forecasts = asyncio.run(job.forecast())
    words = work_in_words(forecasts) if job.is_nearest_shot else in_words(forecasts, is_hosted=job.is_hosted)
    print(printable(words), file=sys.stderr if options.json else sys.stdout)
    if options.json:
        print(json.dumps([one.as_json() for one in forecasts], indent=2))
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
        say(f"{failed:,} rows have no reply." + ("" if options.offline else " The same command asks for those alone."))
    return 1 if failed or ending else 0


def run(options: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    try:
        job = Job(**{field.name: getattr(options, field.name) for field in fields(Job)})
    except ValueError as error:
        parser.error(str(error))
    try:
        if options.offline:
            return _report(stored_results(job.out, job.models, job.data, job.limit, job.seed), None, options)
        if options.dry_run:
            return _dry_run(job, options)
        if job.is_hosted and not job.data:
            _ask_consent(job)
        return _report(*asyncio.run(job.run()), options)
    except (DataError, EvalError, OSError) as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        say(f"Stopped. The answers so far are in {options.out}, and the same command resumes.")
        return 130
