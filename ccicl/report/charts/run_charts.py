"""Charts of what went in: the data's split, and the training loss."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ccicl.report.charts.canvas import Chart, colours_of, legend, wrapped
from ccicl.report.reading.entries import Entry, Scored, fullest, plain_ones
from ccicl_core.grouping import grouped
from data_prep.specs.criteria import Kind
from eval_client.scoring.results import Result

KINDS = {Kind.NORMAL: "#1a9e77", Kind.SENSITIVE: "#e07b00", Kind.SEVERE: "#cc4f8b"}
MOST_CATEGORIES = 40
KindCounts = dict[tuple[str, str], Counter[Kind]]  # by split and category
Losses = list[tuple[int, float]]


def run_charts(scored: Sequence[Scored], other_adapters: Sequence[Path]) -> Iterator[Chart]:
    for title, group in grouped(plain_ones(scored), lambda pair: pair[0].data.label).items():
        counts = _counts(*fullest(group))
        if len(counts) > MOST_CATEGORIES:
            splits = grouped(counts, lambda key: key[0])
            counts = {
                (split, f"{len(keys)} categories"): sum(map(counts.__getitem__, keys), Counter())
                for split, keys in splits.items()
            }
        yield Chart("split", title, frozenset(counts), 1.6 + 0.28 * len(counts), partial(_split, counts))

    curves: dict[str, dict[str, Losses]] = {}
    for entry, _ in scored:
        if entry.adapter_folder and (losses := _losses(entry.adapter_folder)):
            title = entry.trained_on.label if entry.trained_on else "Other adapters"
            curves.setdefault(title, {})[f"{entry.model.label} + {entry.adapter_name}"] = losses
    drawn = {entry.adapter_folder.resolve() for entry, _ in scored if entry.adapter_folder}
    for folder in other_adapters:
        if folder.resolve() not in drawn and (losses := _losses(folder)):
            curves.setdefault("Other adapters", {})[str(folder.parent)] = losses
    for title, lines in curves.items():
        yield Chart("loss", title, frozenset(lines), 3 + 0.2 * len(lines), partial(_loss, lines))


def _counts(entry: Entry, result: Result) -> KindCounts:
    """Training episodes come from the manifest, and test episodes from the rows that were scored."""
    counts: KindCounts = {}
    for line in entry.manifest.counts["train"].subcategories if entry.manifest else []:
        if line.episodes:
            counts.setdefault(("train", line.category), Counter())[Kind.of(line.tier)] += line.episodes
    for outcome in result.outcomes:
        kind = Kind.SENSITIVE if outcome.is_sensitive else Kind.SEVERE if "Yes" in outcome.kind else Kind.NORMAL
        counts.setdefault(("test", outcome.category), Counter())[kind] += 1
    return counts


def _split(counts: KindCounts, figure: Figure) -> None:
    axes = figure.subplots()
    for place, ((split, _), kinds) in enumerate(counts.items()):
        start = 0
        for kind, colour in KINDS.items():
            bars = axes.barh(place, kinds[kind], 0.7, start, color=colour, alpha=1 if split == "train" else 0.55)
            start += kinds[kind]
        axes.bar_label(bars, [f"{start:,}"], padding=3, fontsize=8.5)
    axes.set_yticks(range(len(counts)), [wrapped(f"{category} ({split})", 30) for split, category in counts])
    most = max(kinds.total() for kinds in counts.values())
    axes.set(xlim=(0, 1.12 * most), ylim=(len(counts) - 0.5, -0.5), xlabel="Episodes")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    names = {Kind.SENSITIVE: "sensitive"}
    legend(figure, [Patch(color=colour, label=names.get(kind, str(kind))) for kind, colour in KINDS.items()], 3)


def _losses(adapter: Path) -> Losses:
    try:
        history = json.loads((adapter / "trainer_state.json").read_bytes())["log_history"]
        losses = [(int(line["step"]), float(line["loss"])) for line in history if "loss" in line]
    except (OSError, ValueError, LookupError, TypeError):
        return []
    return losses if len(losses) > 1 else []  # One step, as the recipe wired takes, makes no curve.


def _loss(lines: Mapping[str, Losses], figure: Figure) -> None:
    axes, handles = figure.subplots(), []
    for (label, points), colour in zip(lines.items(), colours_of(lines).values(), strict=True):
        steps, losses = zip(*points, strict=True)
        reach = len(losses) // 50
        means = [fmean(losses[max(0, place - reach) : place + reach + 1]) for place in range(len(losses))]
        axes.plot(steps, losses, color=colour, alpha=0.2, linewidth=0.7)
        axes.plot(steps, means, color=colour, marker="." if len(losses) < 10 else "")
        handles.append(Line2D([], [], color=colour, label=wrapped(label, 70)))
    axes.set(xlabel="Step", ylabel="Loss on the answer", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y")
    legend(figure, handles, 1)
