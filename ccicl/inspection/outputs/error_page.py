"""The page of `ccicl criterion test`: the error rates, their trade-off, and the mistakes as pictures."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ccicl.inspection.criterion import Criterion
from ccicl.inspection.evaluation.error_rates import Rates, Trial
from ccicl.inspection.outputs.cards import MOST_SHOWN, check_page, write_page
from ccicl.report.charts.canvas import COLOURS, FAINT, Chart
from ccicl_core.vision.pictures import SIDES

GENERATOR = "ccicl criterion test"


def check_error_page(page: Path) -> None:
    check_page(page, GENERATOR, "page of error rates")


def write_error_page(page: Path, trial: Trial, criterion: Criterion) -> None:
    wrong = sorted(
        (labelled for labelled in trial.parts if labelled.is_wrong),
        key=lambda labelled: labelled.verdict.certainty,
        reverse=True,
    )
    scrap, escapes = (
        [labelled.verdict for labelled in wrong if labelled.side == side][: MOST_SHOWN // 2] for side in SIDES
    )
    has_both = len({labelled.side for labelled in trial.parts}) == len(SIDES)
    chart = Chart("trade-off", "What another threshold would give", frozenset(), 4, lambda figure: _draw(figure, trial))
    write_page(
        page,
        "error_page.html",
        criterion,
        [*escapes, *scrap],
        generator=GENERATOR,
        title=criterion.title,
        notes=[f"It judges by {criterion}."],
        all_are_wrong=True,
        trial=trial,
        mistakes={"Escapes": escapes, "Scrap": scrap},
        chart=chart.render()["svg"] if has_both else None,
    )


def _draw(figure: Figure, trial: Trial) -> None:
    ok, rejects = (
        np.sort([labelled.verdict.score for labelled in trial.parts if labelled.side == side]) for side in SIDES
    )
    cuts = np.unique([*ok, *rejects, np.inf])
    scrap, escapes = 100 - 100 * ok.searchsorted(cuts) / len(ok), 100 * rejects.searchsorted(cuts) / len(rejects)
    axes, rates = figure.subplots(), Rates.of(trial.parts)
    axes.plot([0, 100], [100, 0], "--", color=FAINT, linewidth=1, label="Blind guesses")
    axes.plot(scrap, escapes, color=COLOURS[0], label="Every threshold")
    axes.plot([rates.scrap.percent or 0], [rates.escapes.percent or 0], "o", color=COLOURS[1], label="This criterion")
    axes.set(xlabel="Scrap, % of OK parts", ylabel="Escapes, % of rejects")
    axes.grid()
    axes.legend()
