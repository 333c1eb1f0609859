"""`judge`, from folders and files to verdicts."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ccicl.inspection.criterion.current import Current
from ccicl.inspection.examples import find_examples, read_examples
from ccicl.inspection.methods.decisions import FOREIGN, Decision
from ccicl.inspection.methods.settings import Flags
from ccicl.inspection.methods.sorter import Sorter
from ccicl.inspection.pages.sheet import write_sheet
from ccicl.inspection.pictures import find_files
from ccicl.inspection.self_check import accuracy_of, blind_spots, in_words, mistakes_of, to_leave_out
from ccicl.inspection.table_file import replace_table, replaceable
from ccicl.inspection.trays import Trays
from ccicl.inspection.verdicts import Judgement, Verdict, as_table
from ccicl_core.errors import DataError
from ccicl_core.terminal import say
from data_prep.building.summary import print_warnings
from data_prep.problems import likewise
from eval_client.api import AnyPath, Names, Paths, as_names, as_paths

__all__ = ["Judgement", "Verdict", "judge"]

MAX_FILES = 50_000


def judge(
    files: Paths,
    *,
    ok: Paths = (),
    reject: Paths = (),
    criterion: AnyPath | None = None,
    method: str | None = None,
    out: AnyPath | None = None,
    sort: AnyPath | None = None,
    crop: str | None = None,
    group: str | None = None,
    self_check: bool = True,
    endpoint: Names = (),
    model: str | None = None,
    like: AnyPath | None = None,
    question: str | None = None,
    image_size: int | None = None,
    zoom: bool | None = None,
    shots: int | None = None,
    concurrency: int | None = None,
    temperature: float | None = 0,
    reasoning_effort: str | None = None,
    max_tokens: int | None = None,
    extra_body: dict[str, Any] | None = None,
) -> Judgement:
    """Sorts images or clips by the examples in the folders `ok` and `reject`, as `ccicl judge` does.

    The other arguments are that command's flags. Nothing is written without `out` or `sort`. A file that cannot be
    judged is in `Judgement.unjudged`. What stops them all raises DataError, or EvalError if it is the endpoint.
    """
    flags = Flags.among(locals())
    table, given, folders = None if out is None else Path(out), as_paths(files), (as_paths(ok), as_paths(reject))
    with replaceable(table) if table else nullcontext():
        trays = Trays.checked(sort, [*folders[0], *folders[1]])
        paths = [path for path in find_files(given, MAX_FILES, "files to judge") if not trays.holds(path)]
        if not any(map(Path.exists, paths)):
            raise DataError(f"{given[0] if given else 'FILES'}: there is no image or video to judge")
        sorter, title, notes = prepare(*folders, criterion, flags)
        say(f"Judging {len(paths):,} file(s) by {title}: {sorter}")
        self_check = self_check and not criterion  # Its notes have the check.
        sorting = sorter.sort(paths, table, to_leave_out(sorter.examples) if self_check else [])

        decisions, checked = sorting.decisions, sorting.checked
        verdicts = [Verdict.of(one, title) for one in decisions]
        notes = [*(in_words(checked) if self_check else []), *notes, *_cautions(decisions)] if decisions else []
        print_warnings(list(sorting.unjudged.values()), "Not judged:")
        for note in notes:
            say(note)
        if table and decisions:
            replace_table(table, as_table(verdicts, table))
            write_sheet(table, sorting, mistakes_of(checked), [f"Judged by {title}: {sorter}.", *notes])
    trays.fill(verdicts)
    unfamiliar = [one.path for one in verdicts if one.review == FOREIGN]
    return Judgement(verdicts, sorting.unjudged, unfamiliar, accuracy_of(checked))


def prepare(
    ok: Sequence[Path], reject: Sequence[Path], criterion: AnyPath | None, flags: Flags
) -> tuple[Sorter, str, Sequence[str]]:
    """From folders or a criterion's file; with its title, and what its user should know."""
    if criterion:
        given = ["ok"] * bool(ok) + ["reject"] * bool(reject) + flags.given
        if unused := [name for name in given if name != "endpoint"]:
            raise DataError(f"--{unused[0].replace('_', '-')} is set by the criterion, and would be ignored")
        current = Current.open(Path(criterion), as_names(flags.endpoint))
        return current.sorter, current.title, current.notes
    files = find_examples({"ok": ok, "reject": reject})
    settings = flags.settled(files)
    examples, warnings = read_examples(files, reader := settings.reader(), settings.group)
    sorter = Sorter.study(settings, reader, examples)
    return sorter, sorter.title, [*warnings, *blind_spots(examples)]


def _cautions(decisions: Sequence[Decision]) -> Iterator[str]:
    for doubt in dict.fromkeys(one.doubt for one in decisions if one.doubt):
        yield f"Warning, about the model: {doubt}"
    if far := [one.picture.path for one in decisions if one.review == FOREIGN]:
        yield f"Warning: {far[0]} is unlike every example, so its verdict may mean nothing{likewise(len(far))}."
    if own := [one.picture.path for one in decisions if one.is_example]:
        yield f"{own[0]} is one of the examples, and is judged by itself{likewise(len(own))}."
