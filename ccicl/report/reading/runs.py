"""Finds the logs in the folders that the user names, and reads a plan's cells from its record."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from ccicl.experiments.plans.shipped import SHIPPED
from ccicl.experiments.record import Cell, Named, read_record
from ccicl.report.reading.entries import Answers, Entry, Study
from ccicl.report.reading.labels import told_apart
from ccicl.report.reading.plain_logs import entries_of
from ccicl_core.errors import DataError
from ccicl_core.grouping import grouped
from ccicl_core.terminal import say
from data_prep.manifest import find_manifest
from eval_client.log.answer_log import LOG_NAME, AnswerLog, Subject
from eval_client.questions.row_file import RowFile
from eval_client.scoring.history import logged_rows

DEPTHS = ("", "*/", "*/*/")


def read_runs(paths: Sequence[Path]) -> list[Study]:
    """A study for each plan, and one for all logs that have no plans."""
    folders = {found.resolve(): found for path in paths for found in _log_folders(path)}
    logs = [AnswerLog(folder, keep_reasoning=True) for folder in folders.values()]
    planned = [log for log in logs if any(log.out.glob("plans/*.json"))]
    studies = [study for log in planned for study in _of_plans(log, is_alone=len(planned) == 1)]
    left_over = _left_over(planned, studies)
    studies += [Study("scores", "Scores", entries_of([log for log in logs if log not in planned])), left_over]
    if not any(entry.result for study in studies for entry in study.entries):
        raise DataError(
            f"{', '.join(map(str, paths))}: no episode has all its answers yet, so there is nothing to show"
        )
    return told_apart([study for study in studies if study.entries])


def _left_over(logs: Sequence[AnswerLog], studies: Sequence[Study]) -> Study:
    """From a plan's earlier swaps or sizes, or from eval_client. Each is named after its folder."""
    shown = (
        answers
        for study in studies
        for entry in study.entries
        for answers in (entry.answers, *entry.controls)
        if answers
    )
    entries = [
        replace(entry, data=entry.data.model_copy(update={"title": str(entry.answers.rows.path.parent)}))
        for entry in entries_of(logs, {(answers.subject, answers.rows.fingerprint) for answers in shown})
        if entry.answers and entry.result
    ]
    return Study("others", "Other answers: in the log, but in no plan as it last ran", entries, is_left_over=True)


def other_trainings(paths: Sequence[Path]) -> list[Path]:
    """The adapters of `ccicl train`, which no log's folder holds."""
    found = (marker.parent for path in paths for depth in DEPTHS[:2] for marker in path.glob(f"{depth}training.json"))
    return sorted({path / "adapter" for path in found if not (path.parent / LOG_NAME).exists()})


def _log_folders(path: Path) -> list[Path]:
    if not path.exists():
        raise DataError(f"{path}: no such folder")
    folder = path if path.is_dir() else path.parent
    found = [log.parent for depth in DEPTHS for log in sorted(folder.glob(f"{depth}{LOG_NAME}"))]
    if not found and not other_trainings([folder]):
        raise DataError(f"{path}: holds no {LOG_NAME}; name the --out folder of ccicl reproduce, run or eval_client")
    return found


def _of_plans(log: AnswerLog, *, is_alone: bool) -> Iterator[Study]:
    rows_of = functools.cache(lambda fingerprint: logged_rows(log, fingerprint, asked[fingerprint]))

    @functools.cache
    def answers(subject: Subject, fingerprint: str, folder: Path | None) -> Answers:
        rows = cast(RowFile, rows_of(fingerprint))
        return Answers(log, subject, rows, folder / "controls" / rows.control if folder and rows.control else folder)

    asked, manifest_of = {record.rows: record.data for record in log.evaluations}, functools.cache(find_manifest)

    def entry(cell: Cell) -> Entry:
        folder = log.out / cell.folder if cell.folder else None
        subject = cell.logged_as
        found = (
            [answers(subject, rows, folder) for rows in cell.rows if rows in asked and rows_of(rows)] if subject else []
        )
        return Entry(
            cell.model,
            cell.data,
            cell.variant,
            cell.adapter,
            cell.trained_on,
            next((answers for answers in found if not answers.rows.control), None),
            [answers for answers in found if answers.rows.control and answers.result.outcomes],
            log.out / cell.adapter_folder if cell.adapter_folder else None,
            manifest_of(folder),
            cell.error,
            log.out,
        )

    order = list(SHIPPED)
    records = []
    for path in sorted(log.out.glob("plans/*.json")):
        try:
            records.append(read_record(path))
        except DataError as error:
            say(f"Warning: {error}")
    for record in sorted(records, key=lambda record: order.index(record.name) if record.name in order else len(order)):
        title = ": ".join(filter(None, [record.paper, record.title])) or record.name
        name, title = (record.name, title) if is_alone else (f"{log.out} {record.name}", f"{title} ({log.out})")
        for seed, cells in grouped(record.cells, lambda cell: cell.seed).items():
            study = Study(name, title, list(map(entry, cells)), record.cross_domain, record.figure)
            yield study if seed is None else _of_seed(study, seed)


def _of_seed(study: Study, seed: int) -> Study:
    def named(data: Named) -> Named:
        return data.model_copy(update={"title": f"{data.title}, seed {seed}"})

    return replace(
        study,
        name=f"{study.name} seed {seed}",
        title=f"Seed {seed}: {study.title}",
        entries=[replace(entry, data=named(entry.data)) for entry in study.entries],
        repeats=(study.name, study.title),
    )
