"""A study's table in the paper's layout: ours with intervals, the published figures beneath, and the blind policies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from ccicl.report.caveats import caveats
from ccicl.report.published import SOURCE
from ccicl.report.reading.entries import Entry, Study
from ccicl.report.tables.score_cells import FINDINGS, ScoreCell, blind, changes, measures_of, ours, printed, records
from ccicl.report.tables.table import CsvLine, Line, LineKind, Table, Value, figure_value, with_best_marked
from ccicl_core.grouping import grouped
from eval_client.output.sentences import p_value
from eval_client.scoring.comparison import beats_blind, lead_over_blind
from eval_client.scoring.intervals import SIGNIFICANCE, Difference

Across = Mapping[str, ScoreCell]  # one line, by the data set's label


def score_table(study: Study) -> Table:
    return _TableBuilder(study).table()


class _TableBuilder:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.columns = grouped(study.entries, lambda entry: entry.data.label)
        self.measures = {name: measures_of(entries) for name, entries in self.columns.items()}
        self.widths = {
            name: len(self.measures[name]) + 1 + any(entry.reading for entry in entries)
            for name, entries in self.columns.items()
        }
        self.has_variants = len({entry.form for entry in study.entries}) > 1
        self.usual = "as usual" if any(entry.wording for entry in study.entries) else "3 shots"
        self.has_adapters = any(entry.adapter for entry in study.entries)
        self.lines: list[Line] = []
        self.records: list[CsvLine] = []
        self.marks: dict[str, str] = {}  # by their note

    def table(self) -> Table:
        tested = [entry for entry in self.study.entries if not entry.is_method]
        is_flat = not (self.has_variants or self.has_adapters)
        gains: dict[str, list[Across]] = {}
        for model, entries in grouped(tested, lambda entry: entry.model.label).items():
            if not is_flat:
                self._heading(model)
            for label, group in grouped(entries, self._setting).items():
                self._add("ours", model if is_flat else label, list(map(ours, group)))
                self._add("published", "published", list(map(printed, group)))
                if all(entry.is_in_domain for entry in group):
                    found = [changes(entry, entries) for entry in group]
                    gains.setdefault(label, []).append(self._add("change", "\u0394 against base, paired", found))
        for label, lines in gains.items():
            self._add_means(label, list(filter(None, lines)))
        self._heading("Baselines")
        methods = [entry for entry in self.study.entries if entry.is_method]
        for (name, label), group in grouped(methods, lambda entry: (entry.model.title, self._setting(entry))).items():
            words = name.capitalize() + f", {label.removeprefix('Base, ')}" * self.has_variants
            self._add("ours", words, list(map(ours, group)))
        for label, line in grouped(
            (cell for entries in self.columns.values() for cell in blind(entries)), _policy
        ).items():
            self._add("blind", label, line)
        return Table(self.study.title, self._header(), with_best_marked(self.lines), self.records, self._notes())

    def _setting(self, entry: Entry) -> str:
        setting = entry.setting if self.study.names_training else entry.adapter_name
        words = (entry.form_words or [self.usual]) if self.has_variants else []
        return ", ".join(words if words and not self.has_adapters else [setting, *words])

    def _heading(self, text: str) -> None:
        self.lines.append(Line("heading", [Value(text)]))

    def _add(self, kind: LineKind, label: str, found: Sequence[ScoreCell | None]) -> Across:
        if across := {score_cell.entry.data.label: score_cell for score_cell in found if score_cell}:
            self._line(kind, label, {name: self._values(kind, score_cell) for name, score_cell in across.items()})
            for name, cell in across.items():
                self.records += records(kind, cell, self.measures[name])
        return across

    def _values(self, kind: LineKind, scores: ScoreCell) -> list[Value]:
        measures = self.measures[scores.entry.data.label]
        mark = self.marks.setdefault(scores.note, _letters(len(self.marks))) if scores.note else ""
        if not scores.figures:
            return [Value("no result", mark=mark, span=len(measures))]
        values = [figure_value(scores.figures.get(key), mark * (key == "overall")) for key in measures]
        if kind != "ours" or not (result := scores.entry.result):
            return values
        if result.failed:  # A partial score competes with none.
            values = [replace(value, score=None) for value in values]
        lead, reading = lead_over_blind(result), scores.entry.reading
        values.append(Value(beats_blind(lead), p_value(lead.p_value)))
        return [*values, Value(small=FINDINGS[reading.finding])] if reading else values

    def _line(self, kind: LineKind, label: str, values: Mapping[str, list[Value]]) -> None:
        cells = [Value(label)]
        for name, width in self.widths.items():
            group = values.get(name, [])
            cells += [*group, *[Value()] * (width - sum(value.span for value in group))]
        self.lines.append(Line(kind, cells))

    def _add_means(self, label: str, lines: Sequence[Across]) -> None:
        def mean(name: str, key: str) -> Value:
            figures = (line[name].figures[key] for line in lines if name in line)
            points = [
                difference.points
                for difference in figures
                if isinstance(difference, Difference) and difference.points is not None
            ]
            return Value(f"{fmean(points):+.2f}", f"of {len(points)}") if points else Value()

        if len(lines) > 1:
            self._heading(f"All models, {label}")
            means = {name: [mean(name, key) for key in measures] for name, measures in self.measures.items()}
            self._line("change", "Mean \u0394", means)

    def _header(self) -> list[list[Value]]:
        groups, names = [Value()], [Value("Model")]
        for name, width in self.widths.items():
            counts = sorted({len(entry.answers.rows.episodes) for entry in self.columns[name] if entry.answers})
            noun = "episodes" if "cs" in self.measures[name] else "questions"
            size = " to ".join(dict.fromkeys(f"{count:,}" for count in (*counts[:1], *counts[-1:])))
            groups.append(Value(name, size and f"{size} {noun}", span=width))
            names += map(Value, [*self.measures[name].values(), "Beats blind?", "Controls"][:width])
        return [groups, names]

    def _notes(self) -> list[tuple[str, str]]:
        notes = ["Percent of episodes that are right under every criterion, with 95% intervals. The best is bold."]
        notes.append(
            "\u201cBeats blind?\u201d is McNemar's paired test against the best blind policy. "
            "It counts the episodes on which the two differ, so a score whose interval is higher may still not pass it."
        )
        if any(line.kind == "change" for line in self.lines):
            notes.append(f"A star marks a change that the same test finds unlikely to be chance (p < {SIGNIFICANCE}).")
        if any(entry.adapter and entry.adapter.recipe == "mct" for entry in self.study.entries):
            notes.append("MCT is the paper's multi-criterion training: each episode is trained under every criterion.")
        if any(line.kind == "published" for line in self.lines):
            notes.append(f"Published figures are as printed in {SOURCE}, and are not ours.")
        notes += caveats(self.study.entries)
        return [*(("", note) for note in notes), *((mark, note) for note, mark in self.marks.items())]


def _policy(scores: ScoreCell) -> str:
    return f"Blind: {scores.policy}"


def _letters(number: int) -> str:
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("a") + number % 26)
