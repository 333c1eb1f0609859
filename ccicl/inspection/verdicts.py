"""What `judge` gives back, and its CSV or JSONL file."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from ccicl.inspection.examples import Side
from ccicl.inspection.methods.decisions import Decision
from ccicl.inspection.pictures import Box
from ccicl.inspection.self_check import Accuracy
from ccicl_core.errors import DataError
from ccicl_core.files import as_csv, as_jsonl
from ccicl_core.vision.dinov2 import Floats

COLUMNS = ["path", "verdict", "score", "closest", "review", "kind", "box", "criterion", "time"]
FORMAT_1 = COLUMNS[:4]
_FORMULA = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Verdict:
    path: Path
    verdict: Side
    score: float  # from 0 for OK to 1 for reject
    closest: Path  # the example that it is most like
    review: str = ""  # why a person should look
    kind: str = ""  # that example's
    box: Box | None = None  # around the most suspect place. Like the map, it comes from defect-match only.
    criterion: str = ""
    time: datetime = field(default_factory=lambda: datetime.now().astimezone(), compare=False)
    map: Floats | None = field(default=None, compare=False, repr=False)  # how unusual each part of the picture is

    @classmethod
    def of(cls, decision: Decision, criterion: str) -> "Verdict":
        picture, found, score = decision.picture, decision.finding, round(decision.score, 4)
        return cls(
            picture.path,
            decision.verdict,
            min(score, 0.4999) if decision.score < 0.5 else score,
            decision.closest.path,
            decision.review,
            decision.kind,
            picture.in_pixels(found.box) if found else None,
            f"{criterion} (doubt about the model: {decision.doubt})" if decision.doubt else criterion,
            map=picture.unpadded(found.map) if found else None,
        )

    def as_json(self) -> dict[str, Any]:
        texts = {"path": str(self.path), "closest": str(self.closest), "time": self.time.isoformat("T", "milliseconds")}
        return {name: getattr(self, name) for name in COLUMNS} | texts


@dataclass(frozen=True)
class Judgement:
    verdicts: list[Verdict]  # in the order of the files
    unjudged: dict[Path, str]  # with the cause
    unfamiliar: list[Path]  # judged, but unlike every example
    accuracy: Accuracy | None  # None if there were too few examples, or no check


def check_out(out: Path, forms: Sequence[list[str]] = (COLUMNS, FORMAT_1)) -> None:
    """Only earlier verdicts may be there."""
    if out.suffix.lower() not in (".csv", ".jsonl"):
        raise DataError(f"{out}: the verdicts go into a .csv or a .jsonl file")
    check_writable(out)
    if out.exists() and not (out.is_file() and _columns_of(out) in ([], *forms)):
        raise DataError(f"{out}: not earlier verdicts, so it stays; choose another --out")


def check_writable(out: Path, flag: str = "--out") -> None:
    folder = next(one for one in out.absolute().parents if one.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise DataError(f"{out}: {folder} is not a folder that you can write to; choose another {flag}")


def _columns_of(file: Path) -> list[str] | None:
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        first = lines.readline(100_000).strip()
    try:
        return list(json.loads(first)) if first.startswith("{") else first.split(",") if first else []
    except ValueError:
        return None


def is_jsonl(out: Path) -> bool:
    return out.suffix.lower() == ".jsonl"


def as_table(verdicts: Iterable[Verdict], out: Path, *, with_head: bool = True) -> bytes:
    lines = [one.as_json() for one in verdicts]
    return as_jsonl(lines) if is_jsonl(out) else as_csv_lines(lines, COLUMNS if with_head else ())


def as_csv_lines(lines: Iterable[Mapping[str, Any]], head: Sequence[str] = ()) -> bytes:
    rows = ([_as_cell(*pair) for pair in line.items()] for line in lines)
    return as_csv([*([head] if head else []), *rows]).encode(errors="surrogateescape")


def _as_cell(column: str, value: Any) -> str:
    """In a form that no spreadsheet takes for a formula. A path still leads to its file."""
    text = f"{value:.4f}" if column == "score" else " ".join(map(str, value or ())) if column == "box" else value or ""
    guard = "./" if column in ("path", "closest") else "'"
    return guard + text if text.lstrip().startswith(_FORMULA) else text
