"""`--watch`: judges each picture that arrives in a camera's folder. The table is the only record of what is done."""

import csv
import io
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

import jsonlines
import watchfiles

from ccicl.inspection.criterion import Criterion
from ccicl.inspection.intake import is_picture
from ccicl.inspection.outputs.sort_folders import SortFolders
from ccicl.inspection.outputs.table import FORMATS, as_table, check_out, is_jsonl
from ccicl.inspection.outputs.table_file import locked_table, mark_watched
from ccicl.inspection.verdicts import Verdict
from ccicl_core.cache import state_of
from ccicl_core.errors import DataError
from ccicl_core.terminal import muted, say
from data_prep.files.listing import walk, without_masks

QUIET_SECONDS = 1.0  # A file is taken for whole once it has not changed for so long, and can be decoded.
AT_ONCE = 8


def watch(folders: Sequence[Path], table: Path, sort: SortFolders, prepare: Callable[[], Criterion]) -> None:
    """Until it is interrupted. A file that is written again is judged again."""

    def is_new(path: Path) -> bool:
        return not sort.holds(path) and _written(path) > judged.get(path.resolve(), -math.inf)

    if others := [folder for folder in folders if not folder.is_dir()]:
        raise DataError(f"{others[0]}: is not a folder, which --watch needs")
    columns = check_out(table, FORMATS[1:])
    with locked_table(table):
        mark_watched(table)
        judged = _recover(table)
        with muted(False):
            notes = (criterion := prepare()).notes
        say("\n".join([*notes, f"Watching {', '.join(map(str, folders))}, by {criterion}. Ctrl-C stops."]))
        for paths in _arrivals(folders, is_new):
            states, times = {path: state_of(path) for path in paths}, {path: _written(path) for path in paths}
            verdicts, unjudged = criterion.judge_all(paths)
            verdicts = [verdict for verdict in verdicts if state_of(verdict.path) == states[verdict.path]]
            sort.fill(verdicts)  # A copy can be made twice without harm, so it comes before the record.
            _append(verdicts, table, columns)
            for verdict in verdicts:
                judged[verdict.path.resolve()] = times[verdict.path]
                review = f", for review: {verdict.review}" if verdict.review else ""
                say(
                    f"{verdict.path}: {verdict.verdict}{review}{verdict.warning and f'. Warning: it {verdict.warning}'}"
                )
            for cause in unjudged.values():
                say(f"Warning: {cause}. It is tried again when it changes, or at the next start.")


def _written(path: Path) -> float:
    """A camera may set one of a file's times wrongly, and a change of its rights moves the other."""
    with suppress(OSError):
        state = path.stat()
        return min(state.st_mtime, state.st_ctime)
    return -math.inf


def _arrivals(folders: Sequence[Path], is_wanted: Callable[[Path], bool]) -> Iterator[list[Path]]:
    """First what is there, and then what comes. Each has been quiet for a while."""
    waiting: dict[Path, tuple[str, float]] = {}  # each one's state, and since when
    touched = list(folders)  # They are listed once the watcher runs, so that nothing falls between the two.
    for changes in watchfiles.watch(*folders, watch_filter=None, rust_timeout=200, yield_on_timeout=True):
        touched += [_as_given(Path(name), folders) for _, name in changes]
        for path in (path for each in touched for path in (walk(each) if each.is_dir() else [each])):
            if is_picture(path) and not path.name.startswith(".") and is_wanted(path):
                waiting.setdefault(path, ("", 0))
        touched, now = [], time.monotonic()
        for path, (before, _) in list(waiting.items()):
            if not (state := state_of(path)):
                del waiting[path]
            elif state != before:
                waiting[path] = state, now
        quiet = iter([path for path, (_, since) in waiting.items() if now - since >= QUIET_SECONDS])
        while paths := list(islice(quiet, AT_ONCE)):
            whole = [path for path in paths if waiting.pop(path)[0] == state_of(path)]
            yield without_masks(whole, folders, lambda line: say(f"Warning: {line}"))


def _as_given(path: Path, folders: Sequence[Path]) -> Path:
    """The watcher's paths are absolute."""
    return next(
        (folder / path.relative_to(folder.absolute()) for folder in folders if folder.absolute() in path.parents), path
    )


def _append(verdicts: Sequence[Verdict], table: Path, columns: Sequence[str]) -> None:
    with table.open("ab") as file:
        file.write(as_table(verdicts, table, columns, has_head=not file.tell()))
        file.flush()
        os.fsync(file.fileno())


def _recover(table: Path) -> dict[Path, float]:
    """When each file was last judged. A line that a kill cut short is removed."""
    with table.open("a+b") as file:
        file.seek(0)
        whole = b"".join(file.read().rpartition(b"\n")[:2])
        text = io.StringIO(whole.decode("utf-8-sig", "surrogateescape"), newline="")
        try:
            lines = jsonlines.Reader(text) if is_jsonl(table) else csv.DictReader(text)
            judged = {Path(line["path"]).resolve(): datetime.fromisoformat(line["time"]).timestamp() for line in lines}
        except (ValueError, TypeError, KeyError, csv.Error) as error:
            raise DataError(f"{table}: has been edited, so it stays; choose another --out ({error})") from error
        file.truncate(len(whole))
    return judged
