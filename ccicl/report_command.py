"""`ccicl report`: its flags, and the report that other commands end with."""

import argparse
import shlex
from pathlib import Path

from ccicl.steps import FAILURES
from eval_client.terminal import printable, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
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


def run(options: argparse.Namespace) -> None:
    from ccicl.reporting.report import write_report  # matplotlib takes a second to load.

    first, *others = options.runs
    out = options.out or (Path() if others else first if first.is_dir() else first.parent) / "report"
    print(printable(str(write_report(options.runs, out, pictures=options.pictures))))


def write_beside(folder: Path) -> Path | None:
    """The run is done and safe in its log, so a report that cannot be written is only a warning."""
    from ccicl.reporting.report import write_report

    try:
        return write_report([folder], folder / "report")
    except FAILURES as error:
        say(f"Warning: no report was written: {error}\nTo try again: ccicl report {shlex.quote(str(folder))}")
        return None
