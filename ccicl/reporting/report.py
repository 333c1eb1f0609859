"""Reads runs, and writes their page, tables and figures."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ccicl.reporting.detail_tables import controls_table, reasoning_table, reply_records
from ccicl.reporting.entries import distinct
from ccicl.reporting.folder import PAGE, FileNames, earlier_files, write_files
from ccicl.reporting.formats import as_latex, as_markdown, csv_lines, markdown_text
from ccicl.reporting.opening import MEANING, findings
from ccicl.reporting.page import Contents, Drawn, render_page
from ccicl.reporting.run_charts import run_charts
from ccicl.reporting.runs import other_trainings, read_runs
from ccicl.reporting.score_charts import score_charts
from ccicl.reporting.score_table import score_table
from data_prep.terminal import progress
from eval_client.terminal import say


def write_report(runs: Sequence[Path], out: Path, *, pictures: bool = True) -> Path:
    """Returns the page's path."""
    earlier_files(out)
    say(f"Reading {', '.join(map(str, runs))}")
    studies = read_runs(runs)
    scored = distinct(studies)
    scores = list(map(score_table, studies))
    details = list(filter(None, [controls_table(scored), reasoning_table(scored)]))
    files: dict[str, Iterable[bytes]] = {}

    names = FileNames()
    for table in (*details, *scores):
        name = names.of(table.name)
        files[f"tables/{name}.md"] = [as_markdown(table).encode()]
        files[f"tables/{name}.tex"] = [as_latex(table).encode()]
        files[f"tables/{name}.csv"] = map(str.encode, csv_lines(table.records))

    charts, drawn = [*score_charts(scored), *run_charts(scored, other_trainings(runs))], []
    with progress("Figures", len(charts)) as advance:
        for chart in charts:
            name, forms = names.of(f"{chart.kind} {chart.title}"), chart.render()
            drawn.append(Drawn(chart.kind, chart.title, name, forms.pop("svg")))
            files |= {f"figures/{name}.{form}": [content] for form, content in forms.items()}
            advance(1)

    specs = (entry.manifest["spec"] for entry, _ in scored if entry.manifest)
    credits = list(dict.fromkeys(f"{spec['name']}: {spec['credit']}" for spec in specs if spec.get("credit")))
    contents = Contents(findings(studies, scored), scores, details, drawn, credits, scored)
    files["report.md"] = [_as_markdown(contents).encode()]
    files["replies.csv"] = map(str.encode, csv_lines(reply_records(scored)))
    files[PAGE] = [render_page(contents, pictures=pictures).encode()]
    write_files(out, files)
    return out / PAGE


def _as_markdown(contents: Contents) -> str:
    parts = ["# Do the models follow the criterion?", *MEANING]
    parts.append("\n".join(f"- {markdown_text(sentence)}" for sentence in contents.findings))
    parts += [as_markdown(table).rstrip() for table in (*contents.scores, *contents.details)]
    parts += ["## Figures", *(f"![{chart.kind}](figures/{chart.name}.png)" for chart in contents.charts)]
    return "\n\n".join([*parts, *map(markdown_text, contents.credits)]) + "\n"
