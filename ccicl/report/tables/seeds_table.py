"""A plan's scores over its seeds: the mean, and the standard deviation."""

from collections.abc import Hashable, Mapping, Sequence
from statistics import fmean, stdev

from ccicl.report.caveats import caveats, doubts_by_model
from ccicl.report.reading.entries import Entry, Study
from ccicl.report.tables.score_cells import measures_of
from ccicl.report.tables.table import CsvLine, Line, LineKind, Table, Value, with_best_marked
from ccicl_core.grouping import grouped
from eval_client.scoring.scores import Scores

NOTE = (
    "The mean over the seeds, \u00b1 the standard deviation. A seed draws the episodes and seeds the training. "
    "A partial result is left out. The best of each column is bold."
)


def seeds_table(title: str, studies: Sequence[Study]) -> Table:
    entries = [entry for study in studies for entry in study.entries]
    columns = {role: measures_of(group) for role, group in grouped(entries, lambda entry: entry.data.role).items()}
    whole = [(entry, entry.result) for entry in entries if entry.result and not entry.result.failed]
    lines, records = list[Line](), list[CsvLine]()

    def add(kind: LineKind, label: str, by_data: Mapping[str, Sequence[tuple[Hashable, Scores]]]) -> None:
        """Each seed's scores come with their run. On built data, seeds share the runs that train nothing."""
        values = [Value(label)]
        for role, key, name in ((role, *pair) for role, measures in columns.items() for pair in measures.items()):
            each = ((run, getattr(scores, key)) for run, scores in by_data.get(role, ()))
            seeds = [(run, score) for run, score in each if score is not None]
            found = list(dict(seeds).values())
            mean, spread = round(fmean(found), 2) if found else None, round(stdev(found), 2) if found[1:] else None
            small = [f"\u00b1{spread:.1f}"] if spread is not None else []
            small += ["no seed changes it"] * (len(found) == 1 < len(seeds))
            small += [f"{len(seeds)} of {len(studies)} seeds"] * (len(seeds) < len(studies))
            values.append(Value("\u2013" if mean is None else f"{mean:.2f}", ", ".join(small), score=mean))
            about: CsvLine = {"source": kind, "model": label, "data": role, "measure": name}
            records.append(about | {"mean": mean, "sd": spread, "seeds": len(found)})
        lines.append(Line(kind, values))

    for label, group in grouped(whole, lambda pair: _label(pair[0])).items():
        by_data = grouped(group, lambda pair: pair[0].data.role).items()
        runs = {role: [(entry.answers, result.scores) for entry, result in pairs] for role, pairs in by_data}
        add("ours", label, runs)
    blind: dict[str, dict[str, tuple[str, Scores]]] = {}
    for entry, result in (pair for pair in whole if pair[0].form == whole[0][0].form):
        scores = result.baselines[result.best_blind]
        blind.setdefault(entry.data.role, {})[entry.data.title] = result.rows, scores  # The title names the seed.
    add("blind", "Best blind policy", {role: list(by_seed.values()) for role, by_seed in blind.items()})
    names = {entry.data.role: entry.data.label.replace(entry.data.title, _unseeded(entry)) for entry in entries}
    header = [
        [Value(), *(Value(names[role], f"{len(studies)} seeds", span=len(columns[role])) for role in columns)],
        [Value("Model"), *(Value(name) for measures in columns.values() for name in measures.values())],
    ]
    notes = [("", note) for note in (NOTE, *caveats(studies[0].entries), *doubts_by_model(entries))]
    return Table(title, header, with_best_marked(lines), records, notes)


def _label(entry: Entry) -> str:
    return ", ".join([entry.label, *entry.form_words])


def _unseeded(entry: Entry) -> str:
    return entry.data.title.rpartition(", seed ")[0]
