"""`judge`, from folders and files to verdicts."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccicl.inspection.asking import decide
from ccicl.inspection.decisions import Attempt, Decision, NoVerdict, by_nearest
from ccicl.inspection.examples import Case, Example, case_of, find_examples, read_examples
from ccicl.inspection.pictures import Reader, find_files
from ccicl.inspection.presentation import PresentationFlags
from ccicl.inspection.self_check import accuracy_of, in_words, mistakes_of, to_leave_out, unfamiliar
from ccicl.inspection.sheet import check_sheet, write_sheet
from ccicl.inspection.verdicts import Judgement, Verdict, check_out, write_verdicts
from ccicl_core.errors import DataError
from ccicl_core.terminal import say
from ccicl_core.vision.embedder import Embedder
from data_prep.building.folder import MEDIA
from data_prep.building.summary import print_warnings
from data_prep.media.video import mostly_videos
from data_prep.problems import likewise
from eval_client.api import AnyPath, Names, Paths, as_names, as_paths, wait_for
from eval_client.backends import BASELINE, open_backend
from eval_client.backends.one_model import OneModel
from eval_client.backends.protocol import Backend, BackendOptions

__all__ = ["Judgement", "Verdict", "judge"]

MAX_FILES, MAX_SHOTS = 50_000, 16
IMAGE_SHOTS, CLIP_SHOTS = 4, 3  # The shipped servers take 64 images a request, which is four clips.
PAPERS_SHOTS = 3  # Just three examples are all shown, as in training.


def judge(
    files: Paths,
    *,
    ok: Paths,
    reject: Paths,
    out: AnyPath | None = None,
    crop: str | None = None,
    group: str | None = None,
    self_check: bool = True,
    endpoint: Names = (),
    model: str | None = None,
    like: AnyPath | None = None,
    question: str | None = None,
    image_size: int | None = None,
    shots: int | None = None,
    concurrency: int | None = None,
    max_tokens: int | None = None,
) -> Judgement:
    """Sorts images or clips by the examples in the folders `ok` and `reject`, as `ccicl judge` does.

    The other arguments are that command's flags. Nothing is written without `out`. A file that cannot be judged is in
    `Judgement.unjudged`. What stops them all raises DataError, or EvalError if it is the endpoint.
    """
    table = None if out is None else Path(out)
    if table:
        check_out(table)
        check_sheet(table)
    pattern, given = _pattern(group), as_paths(files)
    with tempfile.TemporaryDirectory() as scratch:
        log = table.with_name(f"{table.stem}-answers") if table else Path(scratch)
        backend = _backend(as_names(endpoint), model, question, shots, concurrency, max_tokens)
        sides = find_examples({"ok": as_paths(ok), "reject": as_paths(reject)})
        if not any(map(Path.exists, paths := find_files(given, MAX_FILES, "files to judge"))):
            raise DataError(f"{given[0] if given else 'FILES'}: there is no image or video to judge")
        of_clips = mostly_videos([*sides["ok"], *sides["reject"]])
        shown = (
            PresentationFlags(question, image_size, crop).over(Path(like) if like else None).settled(of_clips=of_clips)
        )
        if backend:
            backend.check_key()
        asked = wait_for(OneModel.reach(backend, log)) if backend else None
        count = (shots or (CLIP_SHOTS if of_clips else IMAGE_SHOTS)) if asked else 1

        reader = Reader(shown.rendering, Embedder(), of_clips, log / MEDIA if asked else None)
        examples = read_examples(sides, reader, pattern)
        how = _how(examples, f"{asked.name}, which is asked {shown}" if asked else BASELINE)
        say(f"Judging {len(paths):,} file(s) {how}")
        cases, unjudged = _cases(paths, reader, examples, count)
        left_out = to_leave_out(examples) if self_check and cases else []
        checks = _checks(left_out, reader, examples, count)
        if asked and cases:
            are_all_shown = len(examples) == PAPERS_SHOTS <= count
            outcomes = wait_for(decide(asked, checks + cases, shown.question, None if are_all_shown else count))
        else:
            outcomes = list(map(by_nearest, checks + cases))

    checked = list(zip(left_out, outcomes, strict=False))
    decisions, undecided = _parted(cases, outcomes[len(checks) :])
    unjudged |= undecided
    far = [one.picture.path for one in unfamiliar([one.case for one in decisions], checks)]
    judgement = Judgement(list(map(_verdict, decisions)), unjudged, far, accuracy_of(checked))
    notes = [*(in_words(checked) if self_check and cases else []), *_cautions(far, cases)]
    print_warnings(list(unjudged.values()), "Not judged:")
    for note in notes:
        say(note)
    if table and decisions:
        write_verdicts(judgement.verdicts, table)
        write_sheet(table, judgement, decisions, mistakes_of(checked), [f"Judged {how}.", *notes])
    return judgement


def _how(examples: Sequence[Example], method: str) -> str:
    sizes = Counter(one.side for one in examples)
    return f"by {sizes['ok']:,} OK and {sizes['reject']:,} reject examples, with {method}"


def _parted(cases: Sequence[Case], outcomes: Sequence[Attempt]) -> tuple[list[Decision], dict[Path, str]]:
    """The decisions, and why the other cases have none."""
    by_path = zip((case.picture.path for case in cases), outcomes, strict=True)
    causes = {path: f"{path}: {one.cause}" for path, one in by_path if isinstance(one, NoVerdict)}
    return [one for one in outcomes if isinstance(one, Decision)], causes


def _cautions(far: Sequence[Path], cases: Sequence[Case]) -> Iterator[str]:
    if far:
        yield f"Warning: {far[0]} is unlike every example, so its verdict may mean nothing{likewise(len(far))}."
    if own := [one.picture.path for one in cases if one.picture.digest == one.closest.picture.digest]:
        yield f"{own[0]} is one of the examples, and is judged by itself{likewise(len(own))}."


def _pattern(group: str | None) -> re.Pattern[str] | None:
    try:
        return None if group is None else re.compile(group)
    except re.error as error:
        raise DataError(f"--group {group}: not a regular expression: {error}") from error


def _backend(
    endpoint: Sequence[str],
    model: str | None,
    question: str | None,
    shots: int | None,
    concurrency: int | None,
    max_tokens: int | None,
) -> Backend | None:
    """None for the baseline, whose verdict is the nearest example's side. That is found for every picture anyway."""
    if shots is not None and not 2 <= shots <= MAX_SHOTS:
        raise DataError(f"--shots must be from 2 to {MAX_SHOTS}")
    try:
        options = BackendOptions(endpoint, [model] if model else [], concurrency, max_tokens=max_tokens)
        backend = open_backend(options) if endpoint else None
    except ValueError as error:
        raise DataError(str(error)) from error
    if backend and backend.address != BASELINE:
        return backend
    flags = {"model": model, "question": question, "shots": shots, "concurrency": concurrency, "max-tokens": max_tokens}
    if unused := [flag for flag, value in flags.items() if value is not None]:
        raise DataError(f"--{unused[0]} is for a model behind an --endpoint; {BASELINE} would ignore it")
    return None


def _cases(
    paths: Sequence[Path], reader: Reader, examples: Sequence[Example], count: int
) -> tuple[list[Case], dict[Path, str]]:
    """Those that can be read, and why the others cannot."""
    found = dict(reader.embedder.each(paths, lambda path: case_of(*reader.read(path), examples, count), "Judging"))
    cases = [one for one in found.values() if isinstance(one, Case)]
    return cases, {path: str(one) for path, one in found.items() if isinstance(one, DataError)}


def _checks(left_out: Sequence[Example], reader: Reader, examples: Sequence[Example], count: int) -> list[Case]:
    def without_its_group(example: Example) -> Case:
        others = [one for one in examples if one.group != example.group]
        return case_of(example.picture, example.patches, others, count)

    found = reader.embedder.each(left_out, without_its_group, "Checking the examples")
    return [case for _, case in found if isinstance(case, Case)]


def _verdict(decision: Decision) -> Verdict:
    case = decision.case
    return Verdict(case.picture.path, decision.verdict, round(decision.score, 4), case.closest.picture.path)
