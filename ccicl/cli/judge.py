"""`ccicl judge`: judges, and prints its closing lines."""

import argparse
from contextlib import suppress
from functools import partial

from ccicl.inspection.flags import Flags
from ccicl.inspection.judging import criterion_of, judge
from ccicl.inspection.outputs.sheet import sheet_of
from ccicl.inspection.outputs.sort_folders import SortFolders
from ccicl.inspection.watch.watcher import watch
from ccicl_core.terminal import say


def run(options: argparse.Namespace) -> int:
    if single := [path for path in (*options.ok, *options.reject) if path.is_file()]:
        say(f"Warning: {single[0]} is a single example. Any files that follow it are judged, not taken as examples.")
    if options.watch:
        return _watch(options)
    judgement = judge(**{name: value for name, value in vars(options).items() if name not in ("command", "watch")})
    if not (verdicts := judgement.verdicts):
        say("error: no file could be judged, so nothing was written")
        return 1
    rejects = sum(verdict.verdict == "reject" for verdict in verdicts)
    reviews = sum(bool(verdict.review) for verdict in verdicts)
    unjudged = f"; {len(judgement.unjudged):,} not judged" if judgement.unjudged else ""
    say(f"{rejects:,} reject, {len(verdicts) - rejects:,} OK; {reviews:,} of them for review{unjudged}")
    say(f"Verdicts:      {options.out}\nContact sheet: {sheet_of(options.out)}")
    return 1 if judgement.unjudged else 0


def _watch(options: argparse.Namespace) -> int:
    folders, flags = SortFolders(options.sort, [*options.ok, *options.reject]), Flags.among(vars(options))
    prepare = partial(criterion_of, options.ok, options.reject, options.criterion, flags, self_check=False)
    with suppress(KeyboardInterrupt):
        watch(options.files, options.out, folders, prepare, options.criterion)
    say(f"Stopped. The verdicts are in {options.out}, and the same command goes on from there.")
    return 0
