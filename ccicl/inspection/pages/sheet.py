"""The contact sheet: one HTML file that shows each picture beside its closest example, those for review first."""

from collections.abc import Sequence
from pathlib import Path

from ccicl.inspection.methods.decisions import FOREIGN, Decision
from ccicl.inspection.methods.sorter import Sorting
from ccicl.inspection.pages.cards import MOST_SHOWN, check_page, write_page
from ccicl_core.cache import file_hash

GENERATOR = "ccicl judge"


def sheet_of(table: Path) -> Path:
    return table.with_suffix(".html")


def check_sheet(table: Path) -> str:
    """Gives the start of the sheet, if there is one. That holds the digest of the verdicts written with it."""
    return check_page(sheet_of(table), GENERATOR, "contact sheet")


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
