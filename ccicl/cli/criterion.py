"""`ccicl criterion`: makes, changes, tests and shows a criterion's file."""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich import box
from rich.table import Column, Table

from ccicl.inspection.criterion import Criterion, small_copies_note
from ccicl.inspection.evaluation.error_rates import Trial
from ccicl.inspection.flags import FOR_THIS_RUN, Flags
from ccicl.inspection.intake import MAX_FILES, find_labelled
from ccicl.inspection.outputs.error_page import check_error_page, write_error_page
from ccicl.inspection.outputs.table import answers_beside
from ccicl.inspection.storage.criterion_file import editing, read_history, write_history
from ccicl.inspection.storage.examples import known_as
from ccicl.inspection.storage.history import Version
from ccicl_core.errors import DataError
from ccicl_core.files import check_writable
from ccicl_core.terminal import muted, plain_console, printable, say
from ccicl_core.vision.pictures import SIDES
from data_prep.building.summary import print_warnings


@muted(False)
def run(options: argparse.Namespace) -> int | None:
    steps = {"fit": _fit, "add": _add, "remove": _remove, "restore": _restore, "show": _show, "test": _test}
    return steps[options.step](options)


def _load(options: argparse.Namespace) -> Criterion:
    return Criterion.load(options.file, **{name: getattr(options, name) for name in FOR_THIS_RUN})


def _fit(options: argparse.Namespace) -> None:
    check_writable(options.out)
    if options.out.exists():
        read_history(options.out)  # Any other file must stay, and that is best known before the work.
    flags = Flags.among(vars(options)).given
    _save(Criterion.fit(ok=options.ok, reject=options.reject, self_check=options.self_check, **flags), options.out)


def _add(options: argparse.Namespace) -> None:
    if not (options.ok or options.reject):
        raise DataError("give the new examples after --ok or --reject")
    with editing(options.file):
        before = _load(options)
        after = before.with_examples(ok=options.ok, reject=options.reject, kind=options.kind, masks=options.masks)
        if after is before:
            return say(f"These are examples already, with that label, so {before.title} stays as it is.")
        _save(after, options.file)


def _remove(options: argparse.Namespace) -> None:
    if not (options.pictures or options.unused):
        raise DataError("name the pictures to erase, or give --unused")
    with editing(options.file):
        criterion = _load(options)
        ever = {
            key: entry for version in criterion.history.versions for key, entry in version.examples.items() if entry
        }
        digests = ever.keys() - criterion.examples.keys() if options.unused else set()
        for name in options.pictures:
            picture = criterion.settings.intake.read(Path(name)) if Path(name).is_file() else None
            found = [known] if picture and (known := known_as(picture, ever, criterion.settings)) else []
            found = found or [key for key, entry in ever.items() if f"/{entry.path}".endswith(f"/{name}")]
            if len(found) != 1:
                cause = f"could mean {ever[found[0]].path} or {ever[found[1]].path}" if found else "is no example of it"
                raise DataError(f"{name}: {cause}, so {options.file} stays as it is")
            digests.add(found[0])
        criterion = criterion.erased(digests)
        write_history(criterion.history, options.file, anew=True)
    say(
        f"Erased {len(digests):,} picture(s) from every version. Copies of the file still have them.\nSaved {criterion}"
    )


def _save(criterion: Criterion, file: Path) -> None:
    criterion.save(file)
    say("\n".join([*criterion.notes, f"Saved {criterion}"]))


def _restore(options: argparse.Namespace) -> None:
    with editing(options.file):
        history = read_history(options.file).restored(options.version)
        write_history(history, options.file)
    say(f"Saved {options.file.stem} v{len(history.versions)}, which is the same as v{options.version}")


def _show(options: argparse.Namespace) -> None:
    history, out = read_history(options.file), plain_console(stderr=False)
    last = history.versions[-1]
    lines = [f"{options.file.stem} v{len(history.versions)} judges with {last.settings}.", *_calibration(last)]
    out.print(printable("\n".join([*lines, *small_copies_note(history.entries())])), soft_wrap=True)
    kinds = Counter((entry.side, entry.kind) for entry in history.entries().values())
    out.print(_table([["Label", "Kind", "Examples"], *([*key, count] for key, count in sorted(kinds.items()))]))
    versions: list[Sequence[object]] = [["Version", "Time", "Change", "OK", "Reject"]]
    for number, version in enumerate(history.versions, 1):
        sizes = Counter(entry.side for entry in history.entries(number).values())
        versions.append([number, f"{version.time:%Y-%m-%d %H:%M}", version.change, *(sizes[side] for side in SIDES)])
    out.print(_table(versions))


def _calibration(version: Version) -> list[str]:
    if version.calibration.fingerprint != version.settings.new_method().fingerprint:
        return ["Its threshold was set under another version of that method, and is set again when it is used."]
    threshold, notes = version.calibration.threshold, version.calibration.notes
    band = "{:.3g} to {:.3g}".format(*threshold.review)
    return [f"In the method's own scores, it rejects from {threshold.reject_from:.3g}, and calls {band} close.", *notes]


def _test(options: argparse.Namespace) -> int:
    page = options.out or options.file.with_name(f"{options.file.stem}-test.html")
    check_error_page(page)
    if not (options.ok or options.reject):
        raise DataError("give the labelled pictures after --ok and --reject")
    files = find_labelled(options.ok, options.reject, MAX_FILES)
    criterion = _load(options)
    say(f"Testing {criterion}")
    judged = criterion.judge_all([*files["ok"], *files["reject"]], answers_beside(page))
    trial = Trial.of(files, criterion.examples, *judged)
    print_warnings(trial.left_out, "Left out:")
    print_warnings(trial.unjudged, "Not judged:")
    if not trial.parts:
        raise DataError("no picture is left to test on; give some that are not examples")
    write_error_page(page, trial, criterion)
    plain_console(stderr=options.json).print(trial.headline, _table(trial.table), trial.legend)
    if options.json:
        print(json.dumps({"criterion": criterion.title, **trial.as_json()}, indent=2))
    say(f"Page: {page}")
    return 1 if trial.unjudged else 0


def _table(lines: Sequence[Sequence[object]]) -> Table:
    table = Table(*(Column(str(heading), overflow="fold") for heading in lines[0]), box=box.HORIZONTALS)
    for line in lines[1:]:
        table.add_row(*(printable(str(cell)) for cell in line))
    return table
