"""Scores what a folder's log holds, with no server."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ccicl_core.errors import FAILURES, EvalError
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
    for label, run in ((name, run) for name in dict.fromkeys(models or latest) for at, run in labelled if at == name):
        rows = sample(run.whole, limit, seed) if limit else run.rows
        results.append(replace(logged_result(log, run.subject, rows), model=label))
    return results


def latest_runs(log: AnswerLog) -> list[LoggedRun]:
    """What each name means now, for each file."""
    return [runs[-1] for runs in _runs(log, []).values()]


def logged_rows(log: AnswerLog, fingerprint: str, data: str) -> RowFile | None:
    """The log's copy, or else the file if it still holds those rows. The loss of one stops no other scores."""
    try:
        return stored_rows(log.rows_path(fingerprint), Path(data))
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
        LoggedRun(
            Subject(record.model, record.identity), whole, whole.only(record.episodes) if record.episodes else whole
        )
        for record in log.evaluations
        if not data or Path(record.data).resolve() in {path.resolve() for path in data}
        if (whole := copy(record.rows, record.data))
    ]
    history: dict[tuple[str, Path], list[LoggedRun]] = defaultdict(list)
    for run in (*_elsewhere(log, data), *recorded):
        if any(log.get(run.subject, question) for question in run.rows.questions):
            earlier = history[run.subject.name, run.rows.path.resolve()]
            kept = next(
                (logged_run for logged_run in earlier if run.is_part_of(logged_run) and not logged_run.is_part_of(run)),
                run,
            )
            earlier[:] = [*(run for run in earlier if not run.is_part_of(kept)), kept]
    return history


def _elsewhere(log: AnswerLog, data: Sequence[Path]) -> list[LoggedRun]:
    """The user may name a copy or a part of the rows that were asked."""
    known = {(Subject(asked.model, asked.identity), Path(asked.data).resolve()) for asked in log.evaluations}
    read = functools.cache(load_rows)
    return [
        LoggedRun(subject, read(path), read(path))
        for subject in log.counts
        for path in data
        if (subject, path.resolve()) not in known and (path.exists() or all(path.resolve() != at for _, at in known))
    ]
