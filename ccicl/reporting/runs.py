"""Finds the logs in the folders that the user names, and reads a plan's cells from its record."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccicl.reporting.entries import Answers, Entry, Study, read_manifest
from ccicl.reporting.plain_logs import study_of_logs
from ccicl.reproducing.plan import SHIPPED
from ccicl.reproducing.record import Cell, read_record
from data_prep.errors import DataError
from eval_client.log import LOG_NAME, AnswerLog, Subject
from eval_client.questions import RowFile, stored_rows

DEPTHS = ("", "*/", "*/*/")


def read_runs(paths: Sequence[Path]) -> list[Study]:
    """A study for each plan, and one for all logs that have no plans."""
    folders = {found.resolve(): found for path in paths for found in _log_folders(path)}
    logs = [AnswerLog(folder, keep_reasoning=True) for folder in folders.values()]
    planned = [log for log in logs if any(log.out.glob("plans/*.json"))]
    studies = [study for log in planned for study in _of_plans(log, is_alone=len(planned) == 1)]
    if others := [log for log in logs if log not in planned]:
        studies.append(study_of_logs(others))
    if not any(entry.result for study in studies for entry in study.entries):
        raise DataError(
            f"{', '.join(map(str, paths))}: no episode has all its answers yet, so there is nothing to show"
        )
    return [study for study in studies if study.entries]


def other_trainings(paths: Sequence[Path]) -> list[Path]:
    """The adapters of `ccicl train`, which no log's folder holds."""
    found = (marker.parent for path in paths for depth in DEPTHS[:2] for marker in path.glob(f"{depth}training.json"))
    return sorted({one / "adapter" for one in found if not (one.parent / LOG_NAME).exists()})


def _log_folders(path: Path) -> list[Path]:
    if not path.exists():
        raise DataError(f"{path}: no such folder")
    folder = path if path.is_dir() else path.parent
    found = [log.parent for depth in DEPTHS for log in sorted(folder.glob(f"{depth}{LOG_NAME}"))]
    if not found and not other_trainings([folder]):
        raise DataError(f"{path}: holds no {LOG_NAME}; name the --out folder of ccicl reproduce, run or eval_client")
    return found


def _of_plans(log: AnswerLog, *, is_alone: bool) -> Iterator[Study]:
    @functools.cache
    def rows_of(fingerprint: str) -> RowFile:
        return stored_rows(log.rows_path(fingerprint), log.rows_path(fingerprint))

    @functools.cache
    def answers(subject: Subject, fingerprint: str, folder: Path | None) -> Answers:
        rows = rows_of(fingerprint)
        return Answers(log, subject, rows, folder / "controls" / rows.control if folder and rows.control else folder)

    asked, manifest_of = {one.rows for one in log.evaluations}, functools.cache(read_manifest)

    def entry(cell: Cell) -> Entry:
        folder = log.out / cell.folder if cell.folder else None
        subject = Subject(cell.subject, cell.identity) if cell.subject and cell.identity else None
        found = [answers(subject, rows, folder) for rows in cell.rows if rows in asked] if subject else []
        return Entry(
            cell.model,
            cell.data,
            cell.variant,
            cell.adapter,
            cell.trained_on,
            next((one for one in found if not one.rows.control), None),
            [one for one in found if one.rows.control and one.result.outcomes],
            log.out / cell.adapter_folder if cell.adapter_folder else None,
            manifest_of(folder),
            cell.error,
        )

    order = list(SHIPPED)
    records = [read_record(path) for path in sorted(log.out.glob("plans/*.json"))]
    for record in sorted(records, key=lambda one: order.index(one.name) if one.name in order else len(order)):
        title = ": ".join(filter(None, [record.paper, record.title])) or record.name
        yield Study(
            record.name if is_alone else f"{log.out.name}-{record.name}",
            title if is_alone else f"{title} ({log.out})",
            list(map(entry, record.cells)),
            record.cross_domain,
            record.figure,
        )
