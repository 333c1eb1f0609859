"""`ccicl report`, and the report that other commands end with."""

import argparse
import shlex
from pathlib import Path

from ccicl_core.errors import FAILURES
from ccicl_core.terminal import printable, say


def run(options: argparse.Namespace) -> None:
    from ccicl.report.writer import write_report  # matplotlib takes a second to load.

    first, *others = options.runs
    out = options.out or (Path() if others else first if first.is_dir() else first.parent) / "report"
    print(printable(str(write_report(options.runs, out, pictures=options.pictures))))


def write_beside(folder: Path) -> Path | None:
    """The run is done and safe in its log, so a report that cannot be written is only a warning."""
    from ccicl.report.writer import write_report

    try:
        return write_report([folder], folder / "report")
    except FAILURES as error:
        say(f"Warning: no report was written: {error}\nTo try again: ccicl report {shlex.quote(str(folder))}")
        return None
