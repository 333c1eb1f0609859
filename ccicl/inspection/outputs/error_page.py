"""The page of `ccicl criterion test`: the error rates, their trade-off, and the mistakes as pictures."""

from operator import attrgetter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ccicl.inspection.criterion import Criterion
from ccicl.inspection.evaluation.error_rates import Rates, Trial
from ccicl.inspection.outputs.cards import MOST_SHOWN, check_page, write_page
from ccicl.report.charts.canvas import COLOURS, FAINT, Chart
from ccicl_core.vision.pictures import SIDES

GENERATOR = "ccicl criterion test"
THRESHOLDS = (0.5, 0.3, 0.7, 0.1, 0.9, 0.2, 0.8, 0.4, 0.6, 0.05, 0.95, 0.02, 0.98, 0.01, 0.99, 0.45, 0.55, 0.48, 0.52)


def check_error_page(page: Path) -> None:
    check_page(page, GENERATOR, "page of error rates")


def write_error_page(page: Path, trial: Trial, criterion: Criterion) -> None:
    wrong = sorted((part.verdict for part in trial.parts if part.is_wrong), key=attrgetter("certainty"), reverse=True)
    escapes, scrap = ([verdict for verdict in wrong if verdict.verdict == side][: MOST_SHOWN // 2] for side in SIDES)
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
    ok, rejects = (np.sort([p.verdict.prediction.score for p in trial.parts if p.side == side]) for side in SIDES)
    cuts = np.unique([*ok, *rejects, np.inf])
    scrap, escapes = 100 - 100 * ok.searchsorted(cuts) / len(ok), 100 * rejects.searchsorted(cuts) / len(rejects)
    axes, rates = figure.subplots(), Rates.of(trial.parts)
    axes.plot([0, 100], [100, 0], "--", color=FAINT, linewidth=1, label="Blind guesses")
    axes.plot(scrap, escapes, color=COLOURS[0], label="Values of --threshold")
    axes.plot([rates.scrap.percent or 0], [rates.escapes.percent or 0], "o", color=COLOURS[1], label="This criterion")
    points: dict[tuple[int, int], str] = {}  # Labels that would overlap are left out.
    for cut in THRESHOLDS:
        across, up = 100 * np.mean(ok >= cut), 100 * np.mean(rejects < cut)
        if points.setdefault((round(across / 8), round(up / 8)), label := f"{cut:g}") == label:
            axes.plot(across, up, ".", color=COLOURS[0])
            axes.annotate(label, (across, up), xytext=(5, 5), textcoords="offset points", fontsize="small")
    axes.set(xlabel="Scrap, % of OK parts", ylabel="Escapes, % of rejects")
    axes.grid()
    axes.legend()
