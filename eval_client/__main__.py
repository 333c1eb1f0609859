"""python -m eval_client"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ccicl_core.commands import prefer_our_packages
from ccicl_core.vision.methods import METHODS
from eval_client.chat.endpoints import HOSTED
from eval_client.chat.request_flags import add_request_flags


def _parser() -> argparse.ArgumentParser:
    from data_prep.flag_values import DEFAULT_SEED  # only after prefer_our_packages()

    parser = argparse.ArgumentParser(
        "python -m eval_client",
        description="Ask models every row, and print CS, CI and Overall. The same command resumes.",
        epilog="Keys come from OPENAI_API_KEY, GEMINI_API_KEY or, for any other URL, CCICL_API_KEY.",
        allow_abbrev=False,
    )
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}

    add = parser.add_argument_group("what to score").add_argument
    add(
        "--endpoint",
        **several,
        metavar="URL",
        help=f"{', '.join([*HOSTED, *METHODS])}, py:MODULE:FUNCTION, or URLs of replicas, such as http://127.0.0.1:8000/v1",
    )
    add("--predictions", type=Path, metavar="FILE", help="score replies from elsewhere: episode, criterion, reply")
    add("--offline", action="store_true", help="score the log under --out again, with no endpoint")
    add("--model", **several, dest="models", metavar="NAME", help="default: all that your server lists")
    add(
        "--data",
        **several,
        type=Path,
        metavar="FILE",
        help="rows, a built folder or an export; default: data/*/test.jsonl",
    )
    add("--limit", type=int, metavar="EPISODES", help="a stratified sample of each file")
    add("--seed", type=int, default=DEFAULT_SEED, help="of that sample; default: %(default)s")

    add = parser.add_argument_group("output").add_argument
    add("--out", type=Path, default=Path("results"), metavar="DIR", help="holds the answer log; default: results")
    add("--json", action="store_true", help="print the scores as JSON; the table goes to standard error")
    add("--details", action="store_true", help="add each category and sub-category; in JSON, intervals too")

    add = parser.add_argument_group("cost").add_argument
    add("--dry-run", action="store_true", help="forecast requests, tokens and cost, and send nothing")
    add("--max-cost", type=float, metavar="USD", help="stop when these rows have cost this much, earlier runs included")
    add("--price", type=float, nargs=2, metavar=("IN", "OUT"), help="USD per million tokens; default: the list price")
    add("--batch", action="store_true", help="use OpenAI's Batch API: half the price, within a day")

    add = parser.add_argument_group("requests").add_argument
    add("--concurrency", type=int, metavar="N", help="at most N requests per replica; default: 8, growing to 64")
    add("--timeout", type=float, metavar="SECONDS", help="for each reply; default: 900, less once replies prove quick")
    add("--provider", choices=HOSTED, help="treat the URL as a gateway to this hosted API")
    add("--no-probe", dest="probe", action="store_false", help="trust that a self-hosted model's weights are unchanged")
    add_request_flags(parser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    prefer_our_packages()
    parser = _parser()
    options = parser.parse_args(argv)
    if options.offline and (options.endpoint or options.predictions or options.dry_run or options.batch):
        parser.error("--offline asks nothing, so it takes no --endpoint, --predictions, --dry-run or --batch")
    if not (options.offline or options.endpoint or options.predictions):
        parser.error("--endpoint is required, or --offline to score the log again")
    from eval_client.command import run  # --help starts without it.

    return run(options, parser)


if __name__ == "__main__":
    sys.exit(main())
