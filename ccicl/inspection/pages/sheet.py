"""The contact sheet: one HTML file that shows each picture beside its closest example, those for review first."""

from collections.abc import Sequence
from pathlib import Path

from ccicl.inspection.methods.decisions import FOREIGN, Decision
from ccicl.inspection.methods.sorter import Sorting
from ccicl.inspection.pages.cards import MOST_SHOWN, check_page, write_page
from ccicl_core.cache import file_hash
from ccicl_core.errors import DataError

GENERATOR = "ccicl judge"


def sheet_of(table: Path) -> Path:
    return table.with_suffix(".html")


def check_sheet(table: Path) -> None:
    """A sheet holds a digest of the verdicts that were written with it, so that a user's corrections are not lost."""
    head = check_page(sheet_of(table), GENERATOR, "contact sheet")
    if table.exists() and f'name="verdicts{table.suffix}"' in head and file_hash(table) not in head:
        raise DataError(f"{table}: has been edited, so it stays; choose another --out, or delete it")


def write_sheet(table: Path, sorting: Sorting, mistakes: Sequence[Decision], notes: Sequence[str]) -> None:
    """`mistakes` are examples that got the other side's verdict."""
    decisions = sorting.decisions
    shown = sorted(decisions, key=lambda one: (one.review != FOREIGN, not one.review, one.certainty))[:MOST_SHOWN]
    write_page(
        sheet_of(table),
        "sheet.html",
        [*shown, *mistakes],
        generator=GENERATOR,
        shown=shown,
        total=len(decisions),
        rejects=sum(one.verdict == "reject" for one in decisions),
        reviews=sum(bool(one.review) for one in decisions),
        mistakes=mistakes,
        unjudged=list(sorting.unjudged.values()),
        table=table,
        table_digest=file_hash(table),
        notes=notes,
    )
