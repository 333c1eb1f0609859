"""`ccicl judge`: judges, and prints its closing lines."""

import argparse

from ccicl.inspection.judging import judge
from ccicl.inspection.sheet import sheet_of
from ccicl_core.terminal import say


def run(options: argparse.Namespace) -> int:
    if single := [path for path in (*options.ok, *options.reject) if path.is_file()]:
        say(f"Warning: {single[0]} is a single example. Any files that follow it are judged, not taken as examples.")
    judgement = judge(**{name: value for name, value in vars(options).items() if name != "command"})
    if not judgement.verdicts:
        say("error: no file could be judged, so nothing was written")
        return 1
    rejects = sum(one.verdict == "reject" for one in judgement.verdicts)
    unjudged = f", {len(judgement.unjudged):,} not judged" if judgement.unjudged else ""
    say(f"{rejects:,} reject, {len(judgement.verdicts) - rejects:,} OK{unjudged}")
    say(f"Verdicts:      {options.out}\nContact sheet: {sheet_of(options.out)}")
    return 1 if judgement.unjudged else 0
