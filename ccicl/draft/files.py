"""The files that a draft writes. One that is there already may hold the user's corrections, and is never replaced."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ccicl.draft.asking import Choice
from ccicl_core.errors import DataError
from ccicl_core.files import as_csv, write_new
from data_prep.files.text import MODEL_LABELLED
from data_prep.problems import InputReport

REVIEW = f"It is {MODEL_LABELLED}. Review each row, and clear its labelled_by. Then:"


def check_out(out: Path, suffixes: Sequence[str]) -> None:
    if out.suffix.lower() not in suffixes:
        raise DataError(f"{out}: this draft is a {suffixes[0]} file; choose another --out")
    if os.path.lexists(out):
        raise DataError(f"{out}: is there already, and stays; choose another --out")


def write_table(
    out: Path, columns: Sequence[str], lines: Sequence[tuple[Sequence[str], float | None]], model: str
) -> None:
    """Each line comes with the model's confidence. The first column is a path that starts with ./ or /."""
    rows = ([*cells, "" if sure is None else f"{sure:.2f}", f"{MODEL_LABELLED}: {model}"] for cells, sure in lines)
    table = as_csv([[*columns, "confidence", "labelled_by"], *rows])
    write_new(out, table.encode("utf-8-sig", errors="replace"))


def check_names(names: Sequence[str], where: object) -> None:
    """They go into a table that a build reads back, so they cannot be escaped."""
    if formulas := [name for name in names if name.lstrip().startswith(("=", "+", "-", "@"))]:
        raise DataError(f"{where}: a spreadsheet would take '{formulas[0]}' for a formula; give it another name")


def tell_of_doubts(choices: Sequence[Choice], model: str, report: InputReport) -> None:
    places = Counter(choice.place for choice in choices)
    if places[None]:
        report.warn(f"{model}: {places[None]:,} of its {len(choices):,} replies chose no option")
    if len(choices) >= 4 and len(places.keys() - {None}) == 1:
        report.warn(f"{model}: gave the same letter every time, so it may not have looked at the pictures")
