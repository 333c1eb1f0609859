"""`judge`, from folders and files to verdicts, a table and a contact sheet."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ccicl.inspection.criterion import Criterion
from ccicl.inspection.evaluation.leave_one_out import Accuracy, accuracy_of
from ccicl.inspection.flags import FOR_THIS_RUN, Flags
from ccicl.inspection.intake import find_files
from ccicl.inspection.outputs.sheet import write_sheet
from ccicl.inspection.outputs.sort_folders import SortFolders
from ccicl.inspection.outputs.table import answers_beside, as_table
from ccicl.inspection.outputs.table_file import replace_table, replaceable
from ccicl.inspection.verdicts import Verdict
from ccicl_core.errors import DataError
from ccicl_core.terminal import muted, say
from ccicl_core.vision.methods.protocol import UNLIKE_EXAMPLES
from data_prep.building.summary import print_warnings
from data_prep.problems import abridged, likewise
from eval_client.api import AnyPath, Paths, as_paths


@dataclass(frozen=True)
class Judgement:
    verdicts: list[Verdict]  # in the order of the files
    unjudged: dict[Path, str]  # with the cause
    unfamiliar: list[Path]  # judged, but unlike every example
    accuracy: Accuracy | None  # None if there were too few examples, or no check


@muted(False)
def judge(
    files: Paths,
    *,
    ok: Paths = (),
    reject: Paths = (),
    criterion: AnyPath | None = None,
    out: AnyPath | None = None,
    sort: AnyPath | None = None,
    self_check: bool = True,
    **flags: Any,
) -> Judgement:
    """Sorts images or clips by the examples in the folders `ok` and `reject`, as `ccicl judge` does.

    The other keywords are that command's flags. Nothing is written without `out` or `sort`. A file that cannot be
    judged is in `Judgement.unjudged`. What stops them all raises DataError, or EvalError if it is the endpoint.
    """
    table, given = None if out is None else Path(out), as_paths(files)
    with replaceable(table) if table else nullcontext():
        folders, log = SortFolders(sort, [*as_paths(ok), *as_paths(reject)]), table and answers_beside(table)
        paths = [path for path in find_files(given) if not folders.holds(path)]
        if not any(map(Path.exists, paths)):
            raise DataError(f"{given[0] if given else 'FILES'}: there is no image or video to judge")
        judged_by = criterion_of(ok, reject, criterion, Flags(**flags), self_check=self_check, log=log)
        say(f"Judging {len(paths):,} file(s) by {judged_by}")
        verdicts, unjudged = judged_by.judge_all(paths, log)
        notes = [*judged_by.notes, *_cautions(verdicts)] if verdicts else []
        print_warnings(list(unjudged.values()), "Not judged:")
        for note in notes:
            say(note)
        if table and verdicts:
            replace_table(table, as_table(map(Verdict.as_json, verdicts), table))
            write_sheet(table, judged_by, verdicts, list(unjudged.values()), notes)
    folders.fill(verdicts)
    unfamiliar = [verdict.path for verdict in verdicts if verdict.review == UNLIKE_EXAMPLES]
    return Judgement(verdicts, unjudged, unfamiliar, accuracy_of(judged_by.checked))


def criterion_of(
    ok: Paths, reject: Paths, file: AnyPath | None, flags: Flags, *, self_check: bool, log: Path | None = None
) -> Criterion:
    """From a file, or else from folders."""
    if not file:
        return Criterion.fit(ok=ok, reject=reject, self_check=self_check, log=log, **flags.given)
    if unused := ["ok"] * bool(ok) + ["reject"] * bool(reject) + sorted(flags.given.keys() - FOR_THIS_RUN):
        raise DataError(f"--{unused[0].replace('_', '-')} is set by the criterion, and would be ignored")
    return Criterion.load(file, **flags.given)


def _cautions(verdicts: Sequence[Verdict]) -> Iterator[str]:
    for doubt in filter(None, dict.fromkeys(verdict.prediction.doubt for verdict in verdicts)):
        yield f"Warning, about the model: {doubt}"
    for line in abridged([f"{verdict.path}: {verdict.warning}" for verdict in verdicts if verdict.warning]):
        yield f"Warning: {line}"
    if far := [verdict.path for verdict in verdicts if verdict.review == UNLIKE_EXAMPLES]:
        yield f"Warning: {far[0]} is unlike every example, so its verdict may mean nothing{likewise(len(far))}."
    if own := [verdict.path for verdict in verdicts if verdict.is_example]:
        yield f"{own[0]} is one of the examples, and is judged by itself{likewise(len(own))}."
