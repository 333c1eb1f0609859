"""Charts of the answers: the CS-CI plane, shot curves, answer pairs and the cross-domain grid."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, cycle
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ccicl.report.charts.canvas import FAINT, INK, Chart, legend, wrapped
from ccicl.report.reading.entries import Entry, Scored, fullest, plain_ones
from ccicl_core.grouping import grouped
from eval_client.scoring.intervals import Share
from eval_client.scoring.scores import Outcome

PAIRS = {
    ("Yes", "No"): ("Yes, No (right)", "#1a9e77"),
    ("Yes", "Yes"): ("Yes, Yes", "#e07b00"),
    ("No", "No"): ("No, No", "#2f7ed8"),
    ("No", "Yes"): ("No, Yes", "#cc4f8b"),
    None: ("no answer", "#8a8a8a"),
}
Colours = Mapping[str, str]


def score_charts(scored: Sequence[Scored], colours: Colours) -> Iterator[Chart]:
    plain = plain_ones(scored)
    own = [(entry, result) for entry, result in plain if entry.is_in_domain and entry.variant.prompt != "cot"]
    usual = [(entry, result) for entry, result in own if entry.variant.shots == 3 and _has_its_own_criteria(entry)]

    for title, group in grouped(usual, lambda pair: _with_criteria(pair[0].data.label, pair[0])).items():
        if group := [pair for pair in group if None not in (pair[1].scores.cs, pair[1].scores.ci)]:
            lines = max(len({entry.model for entry, _ in group}), len({_kind(entry) for entry, _ in group}) + 1)
            yield Chart("plane", title, _of(group), 4.2 + 0.25 * lines, partial(_plane, group, colours))

    pictured = [pair for pair in own if pair[0].variant.prompt == "visual" and not pair[0].wording]
    for title, group in grouped(pictured, lambda pair: _with_criteria(pair[0].data.label, pair[0])).items():
        if curves := [line for line in grouped(group, lambda pair: pair[0].label).values() if len(line) > 1]:
            yield Chart("shots", title, _of(chain(*curves)), 3.1 + 0.2 * len(curves), partial(_shots, curves, colours))

    two = [(entry, result) for entry, result in usual if entry.variant.criteria == 2 and result.scores.n_sensitive]
    for title, group in grouped(two, lambda pair: pair[0].data.label).items():
        yield Chart("pairs", title, _of(group), 1.7 + 0.42 * len(group), partial(_pairs, group))

    alike = [pair for pair in plain if (pair[0].variant.shots, pair[0].variant.prompt) == (3, "visual")]
    for group in grouped(alike, lambda pair: (pair[0].model, pair[0].form)).values():
        for name, tuned in grouped(
            [pair for pair in group if pair[0].trained_on], lambda pair: pair[0].adapter_name
        ).items():
            if any(not entry.is_in_domain for entry, _ in tuned):
                tested = {entry.data for entry, _ in tuned}
                cells = [pair for pair in group if not pair[0].adapter and pair[0].data in tested] + tuned
                title = f"{tuned[0][0].model.label} + {name}, tested on {tuned[0][0].variant.criteria} criteria"
                yield Chart(
                    "grid",
                    title,
                    _of(cells),
                    1.9 + 0.55 * len({entry.setting for entry, _ in cells}),
                    partial(_grid, cells),
                )


def _of(scored: Iterable[Scored]) -> frozenset[object]:
    return frozenset((entry.label, entry.answers) for entry, _ in scored)


def _has_its_own_criteria(entry: Entry) -> bool:
    return not entry.adapter or entry.adapter.criteria == entry.variant.criteria


def _with_criteria(title: str, entry: Entry) -> str:
    return title if entry.variant.criteria == 2 else f"{title}, {entry.variant.criteria} criteria"


def _kind(entry: Entry) -> str:
    base = entry.model.title if entry.is_method else entry.adapter_name
    words = [entry.adapter.name if entry.adapter else base, "text shots" * (entry.variant.prompt == "text")]
    return ", ".join(filter(None, [*words, entry.wording]))


def _reach(shares: Sequence[Share]) -> list[list[float]]:
    """From each percentage down and up to the ends of its interval."""
    return [[abs((share.interval or (0, 0))[end] - (share.percent or 0)) for share in shares] for end in (0, 1)]


def _plane(scored: Sequence[Scored], colours: Colours, figure: Figure) -> None:
    axes = figure.subplots()
    markers = dict(zip(dict.fromkeys(_kind(entry) for entry, _ in scored), cycle("o^sDvP*"), strict=False))
    for entry, result in scored:
        ci, cs = result.shares.ci, result.shares.cs
        style: dict[str, Any] = {"color": colours[entry.model.label], "clip_on": False}
        axes.errorbar(ci.percent or 0, cs.percent or 0, _reach([cs]), _reach([ci]), fmt="none", alpha=0.35, **style)
        axes.plot(ci.percent or 0, cs.percent or 0, markers[_kind(entry)], markersize=8, alpha=0.9, zorder=3, **style)
    blind = grouped(fullest(scored)[1].baselines.items(), lambda pair: (pair[1].ci or 0, pair[1].cs or 0))
    for number, (point, policies) in enumerate(blind.items()):
        axes.plot(*point, "x", color=INK, markersize=9, markeredgewidth=1.5, zorder=4)
        words = " / ".join(name for name, _ in policies)
        offset = (8, -3) if point[1] > 50 else (5, -13) if number % 2 or len(blind) < 3 else (-5, -13)
        axes.annotate(
            words,
            point,
            offset,
            textcoords="offset points",
            color=FAINT,
            fontsize=8.5,
            ha="left" if offset[0] > 0 else "right",
        )
    axes.set(xlim=(-4, 104), ylim=(-9, 105), xlabel="CI (%)", ylabel="CS (%)")
    axes.grid()
    models = dict.fromkeys(entry.model.label for entry, _ in scored)
    handles = [Patch(color=colours[name], label=wrapped(name, 44)) for name in models]
    shapes = [
        Line2D([], [], ls="", marker=marker, color=INK, label=wrapped(name, 22))
        for name, marker in (markers | {"Blind policy": "x"}).items()
    ]
    rows = max(len(handles), len(shapes))
    columns = [[*group, *[Line2D([], [], ls="", label=" ")] * (rows - len(group))] for group in (handles, shapes)]
    legend(figure, [*columns[0], *columns[1]], 2)


def _shots(curves: Sequence[Sequence[Scored]], colours: Colours, figure: Figure) -> None:
    counts = sorted({entry.variant.shots for curve in curves for entry, _ in curve})
    blind = fullest(curves[0])[1].baselines.values()
    for axes, key in zip(figure.subplots(1, 2, sharey=True), ("ci", "cs"), strict=True):
        handles = []
        for number, curve in enumerate(curves):
            points = sorted(
                ((entry.variant.shots, getattr(result.shares, key)) for entry, result in curve),
                key=lambda point: point[0],
            )
            points = [(shots, share) for shots, share in points if share.total]
            entry = curve[0][0]
            nudge = 0.9 * ((number + 0.5) / len(curves) - 0.5)  # so that intervals do not hide each other
            style: dict[str, Any] = {"color": colours[entry.model.label], "marker": "^" if entry.adapter else "o"}
            places, shares = [shots + nudge for shots, _ in points], [share for _, share in points]
            axes.errorbar(
                places, [share.percent for share in shares], _reach(shares), elinewidth=0.6, markersize=5, **style
            )
            handles.append(Line2D([], [], label=wrapped(entry.label, 70), **style))
        best = max(getattr(scores, key) or 0 for scores in blind)
        handles.append(
            axes.axhline(best, color=FAINT, linestyle="--", linewidth=1, label="The highest that a blind policy gets")
        )
        axes.set(xticks=counts, xlabel="Shots", title=f"{key.upper()} (%)", ylim=(-4, 104))
        axes.grid(axis="y")
    legend(figure, handles, 1)


def _pairs(scored: Sequence[Scored], figure: Figure) -> None:
    axes = figure.subplots()
    bars: list[tuple[str, Sequence[Outcome]]] = [
        (
            ", ".join([entry.model.label + f" + {entry.adapter_name}" * bool(entry.adapter), *entry.form_words]),
            result.outcomes,
        )
        for entry, result in scored
    ]
    bars.append(("Blind: majority label", fullest(scored)[1].blind["majority label"]))
    for place, (_, outcomes) in enumerate(bars):
        counts = Counter(
            None if None in outcome.predictions else outcome.predictions for outcome in outcomes if outcome.is_sensitive
        )
        start = 0.0
        for pair, (_, colour) in PAIRS.items():
            share = 100 * counts[pair] / counts.total()
            axes.barh(place, share, 0.7, start, color=colour)
            if share >= 9:
                axes.text(
                    start + share / 2, place, f"{share:.0f}", ha="center", va="center", color="white", fontsize=8.5
                )
            start += share
    axes.set_yticks(range(len(bars)), [wrapped(label, 38) for label, _ in bars], fontsize=8.5)
    axes.set(xlim=(0, 100), ylim=(len(bars) - 0.5, -0.5), xlabel="Sensitive episodes (%)")
    legend(figure, [Patch(color=colour, label=name) for name, colour in PAIRS.values()], 5)


def _grid(scored: Sequence[Scored], figure: Figure) -> None:
    axes = figure.subplots()
    columns = grouped(scored, lambda pair: pair[0].data.label)
    lines = [
        *dict.fromkeys(entry.trained_on.label if entry.trained_on else "Base" for entry, _ in scored),
        "Best blind policy",
    ]

    def square(
        column: int, line: int, overall: float, cs: float | None, ci: float | None, *, is_own: bool = False
    ) -> None:
        axes.barh(line, 0.96, 0.92, column - 0.48, color="#2f7ed8", alpha=0.05 + 0.65 * overall / 100)
        if is_own:
            axes.barh(line, 0.96, 0.92, column - 0.48, fill=False, edgecolor=INK)
        axes.text(column, line - 0.12, f"{overall:.1f}", ha="center", va="center", fontweight="bold")
        parts = (f"{name} {score:.0f}" for name, score in (("CS", cs), ("CI", ci)) if score is not None)
        axes.text(column, line + 0.24, ", ".join(parts), ha="center", va="center", fontsize=8)

    for column, group in enumerate(columns.values()):
        for entry, result in group:
            line, scores = lines.index(entry.trained_on.label if entry.trained_on else "Base"), result.scores
            square(
                column,
                line,
                scores.overall or 0,
                scores.cs,
                scores.ci,
                is_own=bool(entry.adapter) and entry.is_in_domain,
            )
        _, result = fullest(group)
        blind = result.baselines[result.best_blind]
        square(column, len(lines) - 1, blind.overall or 0, blind.cs, blind.ci)
    axes.set_xticks(range(len(columns)), [wrapped(name, 48 // len(columns)) for name in columns])
    axes.set_yticks(range(len(lines)), [wrapped(name, 18) for name in lines])
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(lines) - 0.5, -0.5), xlabel="Tested on", ylabel="Trained on")
    axes.tick_params(length=0)
    axes.spines[["left", "bottom"]].set_visible(False)
