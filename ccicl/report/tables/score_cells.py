"""The figures that a table can show for an entry: ours, the published ones, the change against the base, the blind."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ccicl.report.caveats import problem
from ccicl.report.published import published
from ccicl.report.reading.entries import Entry, fullest
from ccicl.report.tables.table import CsvLine, LineKind, Quantity
from ccicl_core.grouping import grouped
from data_prep.flag_values import BENCHMARKS
from eval_client.scoring.comparison import compare, shared_episodes
from eval_client.scoring.control_findings import Finding
from eval_client.scoring.intervals import Difference, Share

MEASURES = {"cs": "CS", "ci": "CI", "overall": "Overall"}
FINDINGS = {
    Finding.READS: "reads",
    Finding.PROBABLY: "probably reads",
    Finding.PARTLY: "reads in part",
    Finding.COUNTS: "counts labels",
    Finding.DOES_NOT: "does not read",
    Finding.TOO_FEW: "cannot tell",
}


@dataclass(frozen=True)
class ScoreCell:
    entry: Entry
    figures: Mapping[str, Quantity]  # by measure
    note: str = ""
    policy: str = ""  # a blind one, on the entry's rows


def measures_of(entries: Sequence[Entry]) -> dict[str, str]:
    is_choice = (
        entry.answers.rows.is_multiple_choice if entry.answers else entry.data.role in BENCHMARKS for entry in entries
    )
    return {"overall": "Accuracy"} if any(is_choice) else MEASURES


def ours(entry: Entry) -> ScoreCell:
    return ScoreCell(entry, _measured(entry.result.shares) if entry.result else {}, problem(entry))


def printed(entry: Entry) -> ScoreCell | None:
    if not (found := published(entry)):
        return None
    figures = dict(zip(reversed(MEASURES), reversed(found.scores), strict=False))
    return ScoreCell(entry, figures, f"A slip in the paper? {found.slip}" if found.slip else "")


def changes(entry: Entry, others: Sequence[Entry]) -> ScoreCell | None:
    bases = (other for other in others if not other.adapter and (other.data, other.form) == (entry.data, entry.form))
    base = next((entry.result for entry in bases), None)
    if entry.adapter and entry.result and base and shared_episodes(base, entry.result):
        return ScoreCell(entry, _measured(compare(base, entry.result).differences))
    return None


def blind(entries: Sequence[Entry]) -> Iterator[ScoreCell]:
    """For one data set. A later variant has lines of its own only if its blind scores differ."""
    seen: list[object] = []
    for group in grouped(entries, lambda entry: entry.variant).values():
        if not (scored := [(entry, entry.result) for entry in group if entry.result]):
            continue
        entry, result = fullest(scored)
        if (figures := {name: _measured(scores) for name, scores in result.baselines.items()}) not in seen:
            words = (entry.variant.words or ["3 shots"]) if seen else []
            yield from (ScoreCell(entry, figure, policy=", ".join([name, *words])) for name, figure in figures.items())
            seen.append(figures)


def records(kind: LineKind, scores: ScoreCell, measures: Mapping[str, str]) -> Iterator[CsvLine]:
    """A line of CSV for each measure. A published one names the paper's model and data, not their stand-ins."""
    entry = scores.entry
    model, trained_on, data = (
        None if named is None else (named.stands_for or named.title) if kind == "published" else named.label
        for named in (entry.model, entry.trained_on, entry.data)
    )
    for key, name in measures.items():
        figure = scores.figures.get(key)
        counted = figure if isinstance(figure, Share | Difference) else None
        value = (
            figure.percent if isinstance(figure, Share) else figure.points if isinstance(figure, Difference) else figure
        )
        numbers = (value, *((counted and counted.interval) or (None, None)))
        yield {
            "source": kind,
            "model": scores.policy or model,
            "adapter": entry.adapter_name if entry.adapter and not scores.policy else None,
            "trained_on": None if scores.policy else trained_on,
            "data": data,
            **entry.variant.model_dump(),
            "measure": name,
            **dict(zip(("percent", "low", "high"), (number and round(number, 2) for number in numbers), strict=True)),
            "episodes": counted.total if counted else None,
            "controls": FINDINGS[entry.reading.finding] if entry.reading and kind == "ours" else None,
            "note": scores.note,
            "wording": entry.wording,
        }


def _measured(figures: object) -> dict[str, Quantity]:
    return {key: getattr(figures, key) for key in MEASURES}
