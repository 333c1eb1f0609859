"""The contact sheet: one HTML file that shows each picture beside its closest example, those for review first."""

from collections.abc import Sequence
from pathlib import Path

from ccicl.inspection.criterion import Criterion
from ccicl.inspection.evaluation.leave_one_out import mistakes_of
from ccicl.inspection.outputs.cards import MOST_SHOWN, check_page, write_page
from ccicl.inspection.verdicts import Verdict
from ccicl_core.vision.methods.protocol import UNLIKE_EXAMPLES

GENERATOR = "ccicl judge"


def sheet_of(table: Path) -> Path:
    return table.with_suffix(".html")


def check_sheet(table: Path) -> None:
    check_page(sheet_of(table), GENERATOR, "contact sheet")


def write_sheet(
    table: Path, criterion: Criterion, verdicts: Sequence[Verdict], unjudged: Sequence[str], notes: Sequence[str]
) -> None:
    def urgency(verdict: Verdict) -> tuple[object, ...]:
        return verdict.review != UNLIKE_EXAMPLES, not verdict.review, verdict.certainty

    shown, mistakes = sorted(verdicts, key=urgency)[:MOST_SHOWN], mistakes_of(criterion.checked)
    write_page(
        sheet_of(table),
        "sheet.html",
        criterion,
        [*shown, *mistakes],
        generator=GENERATOR,
        shown=shown,
        total=len(verdicts),
        rejects=sum(verdict.verdict == "reject" for verdict in verdicts),
        reviews=sum(bool(verdict.review) for verdict in verdicts),
        mistakes=mistakes,
        named_mistakes=[criterion.examples[digest].picture.path for digest in criterion.calibration.mistakes],
        all_are_wrong=False,
        unjudged=unjudged,
        notes=[f"Judged by {criterion}.", *notes],
    )
