"""`ccicl criterion`: makes, changes, tests and shows a criterion's file."""

import argparse
import json
from collections import Counter
from collections.abc import Sequence

from rich import box
from rich.table import Column, Table

from ccicl.inspection.criterion.current import Current
from ccicl.inspection.criterion.error_rates import Trial
from ccicl.inspection.criterion.history import History, editing
from ccicl.inspection.examples import SIDES, find_examples
from ccicl.inspection.judging import MAX_FILES
from ccicl.inspection.methods.settings import Flags
from ccicl.inspection.pages.error_page import check_error_page, write_error_page
from ccicl.inspection.verdicts import check_writable
from ccicl_core.errors import DataError
from ccicl_core.terminal import plain_console, printable, say
from data_prep.building.summary import print_warnings


def run(options: argparse.Namespace) -> int | None:
    return {"fit": _fit, "add": _add, "restore": _restore, "show": _show, "test": _test}[options.step](options)


def _fit(options: argparse.Namespace) -> None:
    check_writable(options.out)
    if options.out.exists():
        History.read(options.out)  # Any other file must stay, and that is best known before the work.
    files = find_examples({"ok": options.ok, "reject": options.reject})
    settings = Flags.among(vars(options)).settled(files)
    _tell(Current.fit(settings, files, self_check=options.self_check).saved(options.out))


def _add(options: argparse.Namespace) -> None:
    if not (options.ok or options.reject):
        raise DataError("give the new examples after --ok or --reject")
    files = find_examples({"ok": options.ok, "reject": options.reject})
    if options.kind:
        files = {side: dict.fromkeys(some, options.kind) for side, some in files.items()}
    with editing(options.file):
        before = Current.open(options.file, options.endpoint)
        if (after := before.with_files(files)) is before:
            return say(f"These are examples already, with that label, so {before.title} stays as it is.")
        after.history.write(options.file)
    _tell(after)


def _tell(current: Current) -> None:
    say("\n".join([*current.notes, f"Saved {current.title}: {current.sorter}"]))


def _restore(options: argparse.Namespace) -> None:
    with editing(options.file):
        history = History.read(options.file).restored(options.version)
        history.write(options.file)
    say(f"Saved {options.file.stem} v{len(history.versions)}, which is the same as v{options.version}")


def _show(options: argparse.Namespace) -> None:
    history, out = History.read(options.file), plain_console(stderr=False)
    last = history.versions[-1]
    low, high = last.threshold.review
    lines = [
        f"{options.file.stem} v{len(history.versions)} judges with {last.settings}.",
        f"In the method's own scores, it rejects from {last.threshold.reject_from:.3g}, and calls those from "
        f"{low:.3g} to {high:.3g} close.",
    ]
    out.print(printable("\n".join([*lines, *last.notes])), soft_wrap=True)
    kinds = Counter((one.side, one.kind) for one in history.entries().values())
    out.print(_table([["Label", "Kind", "Examples"], *([*key, count] for key, count in sorted(kinds.items()))]))
    versions: list[Sequence[object]] = [["Version", "Time", "Change", "OK", "Reject"]]
    for number, version in enumerate(history.versions, 1):
        sizes = Counter(one.side for one in history.entries(number).values())
        versions.append([number, f"{version.time:%Y-%m-%d %H:%M}", version.change, *(sizes[side] for side in SIDES)])
    out.print(_table(versions))


def _test(options: argparse.Namespace) -> int:
    page = options.out or options.file.with_name(f"{options.file.stem}-test.html")
    check_error_page(page)
    if not (options.ok or options.reject):
        raise DataError("give the labelled pictures after --ok and --reject")
    files = find_examples({"ok": options.ok, "reject": options.reject}, MAX_FILES)
    current = Current.open(options.file, options.endpoint)
    say(f"Testing {current.title}: {current.sorter}")
    trial = Trial.run(current.sorter, files, page)
    print_warnings(trial.left_out, "Left out:")
    print_warnings(trial.unjudged, "Not judged:")
    if not trial.parts:
        raise DataError("no picture is left to test on; give some that are not examples")
    write_error_page(page, trial, current.title, [f"It judges by {current.sorter}."])
    plain_console(stderr=options.json).print(_table(trial.table), trial.legend)
    if options.json:
        print(json.dumps({"criterion": current.title, **trial.as_json()}, indent=2))
    say(f"Page: {page}")
    return 1 if trial.unjudged else 0


def _table(lines: Sequence[Sequence[object]]) -> Table:
    table = Table(*(Column(str(one), overflow="fold") for one in lines[0]), box=box.HORIZONTALS)
    for line in lines[1:]:
        table.add_row(*(printable(str(cell)) for cell in line))
    return table
