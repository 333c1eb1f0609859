"""Scores what a folder's log holds, with no server."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ccicl_core.errors import FAILURES, DataError, EvalError
from ccicl_core.terminal import say
from data_prep.flag_values import DEFAULT_SEED
from eval_client.log.answer_log import AnswerLog, Subject
from eval_client.questions.row_file import RowFile, load_rows, rows_path, stored_rows
from eval_client.questions.sample import sample
from eval_client.scoring.results import Result, logged_result


@dataclass(frozen=True)
class LoggedRun:
    subject: Subject
    whole: RowFile
    rows: RowFile  # that were asked

    def is_part_of(self, other: "LoggedRun") -> bool:
        digests = {question.digest for question in other.rows.questions}
        return self.subject == other.subject and all(question.digest in digests for question in self.rows.questions)


def stored_results(
    out: Path,
    models: Sequence[str] = (),
    data: Sequence[Path] = (),
    limit: int | None = None,
    seed: int = DEFAULT_SEED,
) -> list[Result]:
    """Where a name was put to a file more than once, it means the latest time, NAME~1 the one before, and so on."""
    log = AnswerLog(out)
    if not log.counts:
        raise EvalError(f"{log.path}: {'holds no answers' if log.path.exists() else 'there is no such log'}")
    labelled = [
        (f"{name}~{age}" if age else name, run)
        for (name, _), runs in _runs(log, [rows_path(path) for path in data]).items()
        for age, run in enumerate(reversed(runs))
    ]
    if not labelled:
        raise EvalError(f"{log.path}: holds no answers to {'those' if data else 'any'} rows; name them with --data")
    labels = dict.fromkeys(label for label, _ in labelled)
    if unknown := [name for name in models if name not in labels]:
        raise EvalError(f"{log.path}: has no model '{unknown[0]}'; it has {', '.join(labels)}")
    latest = dict.fromkeys(run.subject.name for _, run in labelled)
    if not models and (earlier := [label for label in labels if label not in latest]):
        say(f"{out} also holds answers from earlier weights, settings or rows, under the names {', '.join(earlier)}.")
    results = []
    for label, run in (pair for name in dict.fromkeys(models or latest) for pair in labelled if pair[0] == name):
        rows = sample(run.whole, limit, seed) if limit else run.rows
        results.append(replace(logged_result(log, run.subject, rows), model=label))
    return results


def latest_runs(log: AnswerLog) -> list[LoggedRun]:
    """What each name means now, for each file."""
    return [runs[-1] for runs in _runs(log, []).values()]


def logged_rows(log: AnswerLog, fingerprint: str, data: str) -> RowFile | None:
    """The log's copy, or else the file if it still holds those rows. The loss of one stops no other scores."""
    try:
        doubt = next((record.doubt for record in log.evaluations if record.rows == fingerprint and record.doubt), None)
        return replace(stored_rows(log.rows_path(fingerprint), Path(data)), doubt=doubt)
    except FAILURES as error:
        with suppress(*FAILURES):
            if (rows := load_rows(Path(data))).fingerprint == fingerprint:
                return rows
        say(f"Warning: the answers to one set of rows are left out: {error}")
        return None


def _runs(log: AnswerLog, data: Sequence[Path]) -> dict[tuple[str, Path], list[LoggedRun]]:
    """For each model and file, the oldest first. A sample gives way to a larger one that holds it."""
    copy = functools.cache(functools.partial(logged_rows, log))
    recorded = [
        LoggedRun(Subject(line.model, line.identity), whole, whole.only(line.episodes) if line.episodes else whole)
        for line in log.evaluations
        if not data or Path(line.data).resolve() in {path.resolve() for path in data}
        if (whole := copy(line.rows, line.data))
    ]
    history: dict[tuple[str, Path], list[LoggedRun]] = defaultdict(list)
    for run in (*_unrecorded(log, data), *recorded):
        if any(log.get(run.subject, question) for question in run.rows.questions):
            earlier = history[run.subject.name, run.rows.path.resolve()]
            kept = next((old for old in earlier if run.is_part_of(old) and not old.is_part_of(run)), run)
            earlier[:] = [*(old for old in earlier if not old.is_part_of(kept)), kept]
    return history


def _unrecorded(log: AnswerLog, data: Sequence[Path]) -> list[LoggedRun]:
    """An answers.jsonl by itself has no copy of the rows, so they are read from the files that it or the user names."""
    known = {(Subject(line.model, line.identity), Path(line.data).resolve()) for line in log.evaluations}
    wanted = [(subject, path) for subject in log.counts for path in data] or [(s, Path(p)) for s, p in log.sources]

    @functools.cache
    def read(path: Path) -> RowFile | None:
        beside = log.out / "data" / path.name  # `ccicl run` keeps its data there.
        try:
            return replace(load_rows(beside if beside.exists() and not path.exists() else path), path=path)
        except DataError as error:
            if data:
                raise
            say(f"Warning: the answers to one file are left out, as its rows cannot be read: {error}")
            return None

    is_kept = {path for _, path in known}
    return [
        LoggedRun(subject, rows, rows)
        for subject, path in wanted
        if (subject, path.resolve()) not in known
        and (path.exists() or path.resolve() not in is_kept)
        and (rows := read(path))
    ]
