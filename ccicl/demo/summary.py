"""The demo's one table, and a few sentences on what it shows."""

from collections.abc import Mapping, Sequence

from rich import box
from rich.table import Column, Table

from eval_client.scoring.comparison import difference
from eval_client.scoring.control_findings import control_findings
from eval_client.scoring.intervals import SIGNIFICANCE, Share
from eval_client.scoring.results import Result

Results = Mapping[str, Sequence[Result]]  # by title: on the test rows, and then on the controls


def summary_table(results: Results) -> Table:
    files = next(iter(results.values()))
    headings = [(one.control or "overall").replace("-", " ").capitalize() for one in files]
    table = Table("Percent right", *(Column(one, justify="right") for one in headings), box=box.HORIZONTALS)
    for title, some in results.items():
        table.add_row(title, *(_with_interval(one.shares.overall) for one in some))
    table.add_section()
    table.add_row("Best blind guess", *(f"{one.baselines[one.best_blind].overall:.0f}" for one in files))
    return table


def sentences(results: Results) -> list[str]:
    plain = {title: some[0] for title, some in results.items()}
    first = next(iter(plain.values()))
    better = [title for title, result in plain.items() if _beats_blind(result)]
    lines = [
        f"Each of {len(first.outcomes)} cells was asked about after three examples, once for each customer, and counts "
        "only if both answers are right; brackets hold 95% intervals.",
        f"Clearly above a blind guess: {', '.join(better) or 'none of them'}.",
    ]
    findings = {title: found.finding for title, some in results.items() for found in control_findings(some)}
    if findings:
        lines.append("In the crossed control counting labels gains nothing, and in the other the examples are grey.")
        lines.append(f"By those, {'; '.join(f'{title} {found}' for title, found in findings.items())}.")
    return lines


def _beats_blind(result: Result) -> bool:
    lead = difference(result.blind[result.best_blind], result.outcomes)
    return lead.only_second > lead.only_first and lead.p_value < SIGNIFICANCE


def _with_interval(share: Share) -> str:
    return "{:.0f} ({:.0f} to {:.0f})".format(share.percent or 0, *share.interval) if share.interval else "-"
