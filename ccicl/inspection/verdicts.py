"""What `judge` gives back, and its CSV or JSONL file."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ccicl.inspection.examples import Side
from ccicl.inspection.pictures import Box
from ccicl.inspection.self_check import Accuracy
from ccicl_core.errors import DataError
from ccicl_core.files import as_csv, as_jsonl, write_whole
from ccicl_core.vision.dinov2 import Floats


@dataclass(frozen=True)
class Verdict:
    path: Path
    verdict: Side
    score: float  # from 0 for OK to 1 for reject
    closest: Path  # the example that it is most like
    # These two come from defect-match only.
    box: Box | None = None  # around the most suspect place
    map: Floats | None = field(default=None, compare=False, repr=False)  # how unusual each part of the picture is


@dataclass(frozen=True)
class Judgement:
    verdicts: list[Verdict]  # in the order of the files
    unjudged: dict[Path, str]  # with the cause
    unfamiliar: list[Path]  # judged, but unlike every example
    accuracy: Accuracy | None  # None if there were too few examples, or no check


COLUMNS = ["path", "verdict", "score", "closest"]  # `box` follows, where the method gives one.


def check_out(out: Path) -> None:
    """Only earlier verdicts may be replaced."""
    if out.suffix.lower() not in (".csv", ".jsonl"):
        raise DataError(f"{out}: the verdicts go into a .csv or a .jsonl file")
    folder = next(one for one in out.absolute().parents if one.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise DataError(f"{out}: {folder} is not a folder that you can write to; choose another --out")
    if out.exists() and not (out.is_file() and _columns_of(out) in ([], COLUMNS, [*COLUMNS, "box"])):
        raise DataError(f"{out}: not earlier verdicts, so it stays; choose another --out")


def _columns_of(file: Path) -> list[str] | None:
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        first = lines.readline(100_000).strip()
    try:
        return list(json.loads(first)) if first.startswith("{") else first.split(",") if first else []
    except ValueError:
        return None


def write_verdicts(verdicts: Sequence[Verdict], out: Path) -> None:
    columns = [*COLUMNS, "box"] if verdicts[0].box else COLUMNS
    if out.suffix.lower() == ".jsonl":
        lines = ((str(one.path), one.verdict, one.score, str(one.closest), one.box) for one in verdicts)
        return write_whole(out, as_jsonl(dict(zip(columns, line, strict=False)) for line in lines))
    rows = (
        (_as_cell(one.path), one.verdict, f"{one.score:.4f}", _as_cell(one.closest), " ".join(map(str, one.box or ())))
        for one in verdicts
    )
    write_whole(out, as_csv([columns, *(row[: len(columns)] for row in rows)]).encode(errors="surrogateescape"))


def _as_cell(path: Path) -> str:
    """The same path, in a form that no spreadsheet takes for a formula."""
    return f"./{path}" if str(path).lstrip().startswith(("=", "+", "-", "@")) else str(path)
