"""python -m eval_client"""

import argparse
import asyncio
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from data_prep.rows import DataError, changed_since_build
from eval_client.asking import DEFAULT_CONCURRENCY, ask_all, find_subjects
from eval_client.endpoints import Endpoint, resolve_endpoint
from eval_client.errors import EvalError
from eval_client.log import open_log
from eval_client.questions import RowFile, load_rows
from eval_client.results import logged_result
from eval_client.table import print_results
from eval_client.terminal import say


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m eval_client",
        description="Ask models every row, and print CS, CI and Overall. The same command resumes.",
        epilog="Keys come from OPENAI_API_KEY, GEMINI_API_KEY or, for any other server, CCICL_API_KEY.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--endpoint", required=True, metavar="URL|openai|gemini", help="for example http://127.0.0.1:8000/v1")
    add("--model", nargs="+", action="extend", default=[], metavar="NAME", help="default: all that your server lists")
    add("--data", nargs="+", action="extend", type=Path, metavar="FILE", help="default: every data/*/test.jsonl")
    add("--out", type=Path, default=Path("results"), metavar="DIR", help="holds the answer log; default: results")
    add("--json", action="store_true", help="print the scores as JSON; the table goes to standard error")
    add("--concurrency", type=int, default=DEFAULT_CONCURRENCY, metavar="N", help="default: %(default)s")
    add("--max-tokens", type=int, metavar="N", help="of a reply; a self-hosted model that thinks needs more than 32")
    return parser


def _built_sets(endpoint: Endpoint) -> list[RowFile]:
    files = [load_rows(path) for path in sorted(Path("data").glob("*/test.jsonl")) if path.stat().st_size]
    if not files:
        raise EvalError("there is no data/*/test.jsonl here; run `make data`, or name a file with --data")
    if endpoint.is_hosted:
        say(f"This uploads the images of every built set to {endpoint.url}, at your cost:")
        say("\n".join(f"  {rows.path}: {len(rows.questions):,} requests per model" for rows in files))
        say("Go on? [y/N]" if sys.stdin.isatty() else "There is no terminal to confirm that on.")
        if not sys.stdin.isatty() or sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise EvalError("nothing was sent. Name the files with --data.")
    return files


def _run(options: argparse.Namespace) -> int:
    endpoint = resolve_endpoint(options.endpoint)
    if options.max_tokens:
        endpoint = endpoint.with_token_cap(options.max_tokens)
    named = {rows.path.resolve(): rows for rows in map(load_rows, options.data or [])}
    files = list(named.values()) or _built_sets(endpoint)
    for rows in files:
        if changed_since_build(rows.path):
            say(f"Warning: {rows.path} is not as it was built, so it may be cut off. It is scored as it is.")
    subjects = asyncio.run(find_subjects(endpoint, options.model))
    with open_log(options.out) as log:
        try:
            asyncio.run(ask_all(endpoint, subjects, files, log, options.concurrency))
        except EvalError as error:  # What has been answered is still worth showing.
            say(f"error: {error}")
        results = [logged_result(log, subject, rows) for subject in subjects for rows in files]
    if any(result.replies for result in results):
        print_results(results, stderr=options.json)
    if options.json:
        print(json.dumps([result.as_json() for result in results], indent=2))
    if failed := sum(result.failed for result in results):
        say(f"{failed:,} rows have no reply. The same command asks for those alone.")
    return 1 if failed else 0


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    if not 1 <= options.concurrency <= 1000:
        parser.error("--concurrency must be from 1 to 1000")
    if options.max_tokens is not None and options.max_tokens < 1:
        parser.error("--max-tokens must be at least 1")
    try:
        return _run(options)
    except (DataError, EvalError, OSError) as error:
        say(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        say(f"Stopped. The answers so far are in {options.out}, and the same command resumes.")
        return 130


if __name__ == "__main__":
    sys.exit(main())
