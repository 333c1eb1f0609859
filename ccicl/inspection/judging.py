"""`judge`, from folders and files to verdicts."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccicl.inspection.asking import decide
from ccicl.inspection.by_defects import sort_by_defects
from ccicl.inspection.by_likeness import sort_by_likeness
from ccicl.inspection.decisions import Decision, Sorting
from ccicl.inspection.examples import Example, find_examples, read_examples
from ccicl.inspection.pictures import Reader, find_files
from ccicl.inspection.presentation import PresentationFlags
from ccicl.inspection.self_check import accuracy_of, in_words, mistakes_of, to_leave_out
from ccicl.inspection.sheet import check_sheet, write_sheet
from ccicl.inspection.verdicts import Judgement, Verdict, check_out, write_verdicts
from ccicl_core.errors import DataError
from ccicl_core.terminal import say
from ccicl_core.vision.defects.encoder import DefectEncoder
from ccicl_core.vision.embedder import Embedder
from ccicl_core.vision.patches import PatchEncoder
from data_prep.building.folder import MEDIA
from data_prep.building.summary import print_warnings
from data_prep.media.video import mostly_videos
from data_prep.problems import likewise
from eval_client.api import AnyPath, Names, Paths, as_names, as_paths, wait_for
from eval_client.backends import BASELINE, DEFECT_MATCH, open_backend
from eval_client.backends.one_model import OneModel
from eval_client.backends.protocol import Backend, BackendOptions

__all__ = ["Judgement", "Verdict", "judge"]

OWN_METHODS = (DEFECT_MATCH, BASELINE)  # These use all the examples at once, and are not asked prompts.
MAX_FILES, MAX_SHOTS = 50_000, 16
IMAGE_SHOTS, CLIP_SHOTS = 4, 3  # The shipped servers take 64 images a request, which is four clips.
PAPERS_SHOTS = 3  # Just three examples are all shown, as in training.


def judge(
    files: Paths,
    *,
    ok: Paths,
    reject: Paths = (),
    method: str | None = None,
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
        method = _method(method, backend, of_clips=of_clips, has_rejects=bool(sides["reject"]))
        asked = None
        if backend and method not in OWN_METHODS:
            backend.check_key()
            asked = wait_for(OneModel.reach(backend, log))

        encoder = DefectEncoder() if method == DEFECT_MATCH else PatchEncoder()
        reader = Reader(shown.rendering, Embedder(encoder), of_clips, log / MEDIA if asked else None)
        examples = read_examples(sides, reader, pattern)
        how = _how(examples, f"{asked.name}, which is asked {shown}" if asked else method)
        say(f"Judging {len(paths):,} file(s) {how}")
        work = paths, reader, examples, to_leave_out(examples) if self_check else []
        if asked:
            count = shots or (CLIP_SHOTS if of_clips else IMAGE_SHOTS)
            most = None if len(examples) == PAPERS_SHOTS <= count else count
            sorting = sort_by_likeness(*work, count, lambda cases: wait_for(decide(asked, cases, shown.question, most)))
        else:
            sorting = sort_by_defects(*work) if method == DEFECT_MATCH else sort_by_likeness(*work)
    return _concluded(sorting, table, how, self_check=self_check)


def _concluded(sorting: Sorting, table: Path | None, how: str, *, self_check: bool) -> Judgement:
    """Tells the user, and writes the files."""
    decisions, checked = sorting.decisions, sorting.checked
    judgement = Judgement(list(map(_verdict, decisions)), sorting.unjudged, sorting.unfamiliar, accuracy_of(checked))
    notes = [*(in_words(checked) if self_check and decisions else []), *_cautions(sorting)]
    print_warnings(list(sorting.unjudged.values()), "Not judged:")
    for note in notes:
        say(note)
    if table and decisions:
        write_verdicts(judgement.verdicts, table)
        write_sheet(table, judgement, decisions, mistakes_of(checked), [f"Judged {how}.", *notes])
    return judgement


def _how(examples: Sequence[Example], method: str) -> str:
    sizes = Counter(one.side for one in examples)
    return f"by {sizes['ok']:,} OK and {sizes['reject']:,} reject examples, with {method}"


def _cautions(sorting: Sorting) -> Iterator[str]:
    if far := sorting.unfamiliar:
        yield f"Warning: {far[0]} is unlike every example, so its verdict may mean nothing{likewise(len(far))}."
    if own := [one.picture.path for one in sorting.decisions if one.picture.digest == one.closest.picture.digest]:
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
    if shots is not None and not 2 <= shots <= MAX_SHOTS:
        raise DataError(f"--shots must be from 2 to {MAX_SHOTS}")
    try:
        options = BackendOptions(endpoint, [model] if model else [], concurrency, max_tokens=max_tokens)
        backend = open_backend(options) if endpoint else None
    except ValueError as error:
        raise DataError(str(error)) from error
    if backend and backend.address not in OWN_METHODS:
        return backend
    flags = {"model": model, "question": question, "shots": shots, "concurrency": concurrency, "max-tokens": max_tokens}
    if unused := [flag for flag, value in flags.items() if value is not None]:
        raise DataError(f"--{unused[0]} is for a model behind an --endpoint, and would be ignored")
    return backend


def _method(named: str | None, backend: Backend | None, *, of_clips: bool, has_rejects: bool) -> str:
    """The name of one of OWN_METHODS, or the backend's address."""
    if named not in (None, *OWN_METHODS):
        raise DataError(f"--method {named}: choose {' or '.join(OWN_METHODS)}")
    if named and backend and named != backend.address:
        raise DataError(f"--method {named} runs here, so it takes no --endpoint")
    method = backend.address if backend else named or (BASELINE if of_clips else DEFECT_MATCH)
    if method == DEFECT_MATCH and of_clips:
        raise DataError(f"{DEFECT_MATCH} judges images only, and most examples are videos; use --method {BASELINE}")
    if method != DEFECT_MATCH and not has_rejects:
        raise DataError(f"--reject needs a folder of examples; only {DEFECT_MATCH}, on images, can do without")
    return method


def _verdict(decision: Decision) -> Verdict:
    picture, found = decision.picture, decision.finding
    place = (picture.in_pixels(found.box), picture.unpadded(found.map)) if found else ()
    return Verdict(picture.path, decision.verdict, round(decision.score, 4), decision.closest.picture.path, *place)
