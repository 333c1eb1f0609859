"""`--watch`: judges each picture that arrives in a camera's folder, and appends its verdict to a table."""

import csv
import io
import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import jsonlines

from ccicl.inspection.criterion import Criterion
from ccicl.inspection.outputs.sort_folders import SortFolders
from ccicl.inspection.outputs.table import FORMATS, as_table, check_out, is_jsonl
from ccicl.inspection.outputs.table_file import locked_table, watch_record
from ccicl.inspection.verdicts import unjudged_record
from ccicl.inspection.watch.arrivals import arrivals, signature
from ccicl_core.cache import state_of
from ccicl_core.errors import FAILURES, DataError
from ccicl_core.files import as_jsonl
from ccicl_core.terminal import muted, say


def watch(
    folders: Sequence[Path], table: Path, sort: SortFolders, prepare: Callable[[], Criterion], file: Path | None
) -> None:
    """Until it is interrupted. A file that is written again is judged again. `file` is the criterion's."""

    def is_new(path: Path, signed: str) -> bool:
        return judged.get(path.absolute()) != signed and not sort.holds(path)

    if others := [path for path in folders if not path.is_dir()]:
        raise DataError(f"{others[0]}: is not a folder, which --watch needs")
    columns = check_out(table, FORMATS[1:])
    with locked_table(table):
        judged, loaded = _recover(table), file and state_of(file)
        with muted(False):
            notes = (criterion := prepare()).notes
        say("\n".join([*notes, f"Watching {', '.join(map(str, folders))}, by {criterion}. Ctrl-C stops."]))
        for arrived in arrivals(folders, is_new):
            if file and loaded != (loaded := state_of(file)):
                criterion = _reloaded(prepare, criterion)
            verdicts, unjudged = criterion.judge_all(list(arrived))
            verdicts = [verdict for verdict in verdicts if signature(verdict.path) in (arrived[verdict.path], "")]
            lines = {verdict.path: verdict.as_json() for verdict in verdicts}
            lines |= {
                path: unjudged_record(path, cause, criterion.title)
                for path, cause in unjudged.items()
                if signature(path) in (arrived[path], "")
            }
            sort.fill(verdicts)  # A copy can be made twice without harm, so it comes before the record.
            _append(
                watch_record(table),
                as_jsonl([line["path"], line["time"], arrived[path]] for path, line in lines.items()),
            )
            _append(
                table, as_table(lines.values(), table, columns, has_head=not (table.exists() and table.stat().st_size))
            )
            for path, line in lines.items():
                judged[path.absolute()] = arrived[path]
                say(f"{path}: {line['verdict']}{line['review'] and ', for review: '}{line['review']}")


def _reloaded(prepare: Callable[[], Criterion], before: Criterion) -> Criterion:
    try:
        say("\n".join([*(criterion := prepare()).notes, f"Now judging by {criterion}."]))
    except FAILURES as error:
        say(f"Warning: {error}. Going on with {before.title}.")
        return before
    return criterion


def _append(file: Path, content: bytes) -> None:
    """An editor may have dropped the last line break."""
    with file.open("a+b") as stream:
        stream.seek(max(0, stream.tell() - 1))
        stream.write(b"\n" * (stream.read(1) not in (b"", b"\n")) + content)
        stream.flush()
        os.fsync(stream.fileno())


def _recover(table: Path) -> dict[Path, str]:
    """The signature that each file had when it was last judged. A line that a kill cut short is removed."""
    watch_record(table).touch()
    with table.open("a+b") as file:
        file.seek(0)
        whole = b"".join(file.read().rpartition(b"\n")[:2])
        text = io.StringIO(whole.decode("utf-8-sig", "surrogateescape"), newline="")
        try:
            lines = jsonlines.Reader(text) if is_jsonl(table) else csv.DictReader(text)
            times = {Path(line["path"]): datetime.fromisoformat(line["time"]) for line in lines}
        except (ValueError, TypeError, KeyError, csv.Error) as error:
            raise DataError(f"{table}: has been edited, so it stays; choose another --out ({error})") from error
        file.truncate(len(whole))
    recorded = _signatures(watch_record(table))
    return {path.absolute(): recorded.get((path, time)) or _if_older(path, time) for path, time in times.items()}


def _signatures(record: Path) -> Mapping[tuple[Path, datetime], str]:
    signatures = {}
    for line in record.read_bytes().splitlines():
        with suppress(ValueError, TypeError):
            path, time, signed = json.loads(line)
            signatures[Path(path), datetime.fromisoformat(time)] = signed
    return signatures


def _if_older(path: Path, judged: datetime) -> str:
    """For a table that has no record beside it."""
    signed = signature(path)
    return signed if signed and int(signed.split()[1]) / 1e9 <= judged.timestamp() else ""
