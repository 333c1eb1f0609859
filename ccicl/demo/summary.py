"""The demo's one table, and a few sentences on what it shows."""

from collections.abc import Mapping, Sequence

from rich import box
from rich.table import Column, Table

from eval_client.scoring.comparison import lead_over_blind
from eval_client.scoring.control_findings import control_findings
from eval_client.scoring.intervals import SIGNIFICANCE, Share
from eval_client.scoring.results import Result

Results = Mapping[str, Sequence[Result]]  # by title: on the test rows, and then on the controls


def summary_table(results: Results) -> Table:
    files = next(iter(results.values()))
    headings = [(result.control or "overall").replace("-", " ").capitalize() for result in files]
    table = Table("Percent right", *(Column(heading, justify="right") for heading in headings), box=box.HORIZONTALS)
    for title, group in results.items():
        table.add_row(title, *(_with_interval(result.shares.overall) for result in group))
    table.add_section()
    table.add_row("Best blind guess", *(f"{result.baselines[result.best_blind].overall:.0f}" for result in files))
    return table


def sentences(results: Results) -> list[str]:
    """They end with the last one's result."""
    *_, (title, (last, *_)) = results.items()
    lines = [
        "Cells of other designs have got into a line. A strict customer rejects them and a lenient one takes them, "
        f"which only the labels of three examples show. Each of {len(last.outcomes)} cells counts if it is right for "
        "both. Brackets hold 95% intervals."
    ]
    if findings := [
        f"the {name} {finding.finding}" for name, group in results.items() for finding in control_findings(group)
    ]:
        lines.append(f"Crossed episodes cannot be won by counting labels. By those, {'; '.join(findings)}.")
    return [
        *lines,
        f"The {title}, made from polycrystalline cells, gets {last.scores.overall:.0f}% of these monocrystalline ones "
        f"right: {_against_blind(last)}.",
    ]


def _against_blind(result: Result) -> str:
    lead = lead_over_blind(result)
    if lead.only_second <= lead.only_first:
        return "no better than a blind guess"
    doubt = "" if lead.p_value < SIGNIFICANCE else ", though so few cells cannot rule out chance"
    return f"{lead.points:.0f} points above a blind guess{doubt}"


def _with_interval(share: Share) -> str:
    return "{:.0f} ({:.0f} to {:.0f})".format(share.percent or 0, *share.interval) if share.interval else "-"
