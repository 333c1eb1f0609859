"""Reads runs, and writes their page, tables and figures."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ccicl.report.charts.canvas import Chart, colours_of
from ccicl.report.charts.run_charts import run_charts
from ccicl.report.charts.score_charts import score_charts
from ccicl.report.folder import PAGE, FileNames, earlier_files, write_files
from ccicl.report.opening import SCORES, TASK, TITLE, findings, first_episode
from ccicl.report.page.page import Contents, Drawn, Section, render_page
from ccicl.report.reading.entries import Scored, Study, distinct
from ccicl.report.reading.runs import other_trainings, read_runs
from ccicl.report.tables.detail_tables import controls_table, reasoning_table, reply_records
from ccicl.report.tables.formats import as_latex, as_markdown, csv_lines
from ccicl.report.tables.score_table import score_table
from ccicl.report.tables.seeds_table import seeds_table
from ccicl.report.tables.table import Table
from ccicl_core.grouping import grouped
from ccicl_core.markdown import markdown_text
from ccicl_core.terminal import say

EPISODE = "figures/episode.png"
FIGURES = {
    "plane": (
        "The CS\u2013CI plane",
        "The top right is best. Bars are 95% intervals. Adapters are on the data set that they were trained on.",
    ),
    "shots": ("The number of shots", "One, two and three sets of examples, with 95% intervals."),
    "pairs": (
        "Pairs of answers",
        "The answers to a sensitive query: strict criterion first, then lenient. The same twice is a rigid boundary.",
    ),
    "grid": (
        "Across domains",
        "Overall, with CS and CI beneath. A frame marks the data set that the adapter was trained on.",
    ),
    "split": (
        "The data's split",
        "Episodes by the kind of their query. Training is in full colour, and the test paler.",
    ),
    "loss": (
        "Training loss",
        "Long runs are smoothed. A falling loss may only mean that the model has learnt to answer Yes or No.",
    ),
}


def write_report(runs: Sequence[Path], out: Path, *, pictures: bool = True) -> Path:
    """Returns the page's path."""
    earlier_files(out)
    say(f"Writing a report of {', '.join(map(str, runs))}")
    studies = read_runs(runs)
    current = [study for study in studies if not study.is_left_over] or studies
    scored, maker = distinct(current), _Maker(studies)
    sections = [*maker.of_seeds(studies), *map(maker.of_study, studies), *maker.of_all(scored, other_trainings(runs))]
    specs = (entry.manifest.spec for entry, _ in scored if entry.manifest)
    credits = list(dict.fromkeys(f"{spec['name']}: {spec['credit']}" for spec in specs if spec.get("credit")))
    episode = first_episode(scored) if pictures else None
    contents = Contents(episode, findings(current, scored), sections, credits, distinct(studies))
    files = {
        **({EPISODE: [episode]} if episode else {}),
        "report.md": [_as_markdown(contents).encode()],
        "replies.csv": map(str.encode, csv_lines(reply_records(contents.scored))),
        PAGE: [render_page(contents, pictures=pictures).encode()],
    }
    return write_files(out, maker.files | files)[PAGE]


class _Maker:
    """Makes the sections, and gathers the files of their tables and figures."""

    def __init__(self, studies: Sequence[Study]) -> None:
        self._colours = colours_of(entry.model.label for study in studies for entry in study.entries)
        self.files: dict[str, Iterable[bytes]] = {}
        self._names = FileNames()
        self._shown: set[object] = set()

    def of_seeds(self, studies: Sequence[Study]) -> Iterator[Section]:
        for repeats, group in grouped(studies, lambda study: study.repeats).items():
            if repeats:
                name, title = repeats
                yield Section(title, tables=[self._stored(seeds_table(title, group), name)])

    def of_study(self, study: Study) -> Section:
        scored = distinct([study])
        charts = [chart for chart in score_charts(scored, self._colours) if chart.kind == study.figure]
        traces = self._traces(scored, f"{study.name} reasoning") if study.figure == "reasoning" else []
        tables = [*traces, self._stored(score_table(study), study.name)]
        caption = FIGURES[charts[0].kind][1] if charts else ""
        return Section(study.title, caption, self._drawn(charts, study.name), tables)

    def of_all(self, scored: Sequence[Scored], adapters: Sequence[Path]) -> Iterator[Section]:
        """Less what a plan's own section shows already."""
        if controls := controls_table(scored):
            yield Section(controls.title, tables=[self._stored(controls, "controls")])
        if traces := self._traces(scored, "reasoning"):
            yield Section(traces[0].title, tables=traces)
        charts = (
            chart
            for chart in (*score_charts(scored, self._colours), *run_charts(scored, adapters))
            if chart not in self._shown
        )
        for kind, group in grouped(charts, lambda chart: chart.kind).items():
            yield Section(*FIGURES[kind], self._drawn(group, kind))

    def _traces(self, scored: Sequence[Scored], name: str) -> list[Table]:
        table = reasoning_table(scored)
        if not table or (shown := repr(table.records)) in self._shown:
            return []
        self._shown.add(shown)
        return [self._stored(table, name)]

    def _stored(self, table: Table, title: str) -> Table:
        name = self._names.of(title)
        self.files[f"tables/{name}.md"] = [as_markdown(table).encode()]
        self.files[f"tables/{name}.tex"] = [as_latex(table, name).encode()]
        self.files[f"tables/{name}.csv"] = map(str.encode, csv_lines(table.records))
        return table

    def _drawn(self, charts: Sequence[Chart], prefix: str) -> list[Drawn]:
        drawn = []
        if charts:
            say(f"  drawing {prefix}")
        for chart in charts:
            name, forms = self._names.of(f"{prefix} {chart.title}"), chart.render()
            drawn.append(Drawn(chart.title, name, forms.pop("svg")))
            self.files |= {f"figures/{name}.{form}": [content] for form, content in forms.items()}
            self._shown.add(chart)
        return drawn


def _as_markdown(contents: Contents) -> str:
    parts = [f"# {TITLE}", f"![One episode, with the right answers]({EPISODE})" if contents.episode else "", TASK]
    parts += ["\n".join(f"- {markdown_text(sentence)}" for sentence in contents.findings), SCORES]
    for section in contents.sections:
        parts += [f"## {markdown_text(section.title)}", section.caption]
        parts += [f"![{markdown_text(chart.title)}](figures/{chart.name}.png)" for chart in section.charts]
        parts += [as_markdown(table, titled=False).rstrip() for table in section.tables]
    return "\n\n".join(filter(None, [*parts, *map(markdown_text, contents.credits)])) + "\n"
