"""Tables for the terminal. Every score has its interval below it, and blind baselines beside it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from ccicl_core.terminal import plain_console, printable
from data_prep.flag_values import includes
from eval_client.output.sentences import CONTROLS, compared_in_words, p_value, plain_words
from eval_client.scoring.comparison import Comparison
from eval_client.scoring.control_findings import ControlFinding, control_findings
from eval_client.scoring.intervals import Share
from eval_client.scoring.results import Group, Result
from eval_client.scoring.scores import Measures, shares

HEADINGS = {"cs": "CS", "ci": "CI", "overall": "Overall", "ci_normal": "CI normal", "ci_severe": "CI severe"}
PAIRS_SHOWN = 6


def show(what: Result | Comparison | Sequence[Result], *, details: bool = False) -> None:
    """Prints what the commands print."""
    if isinstance(what, Comparison):
        print_comparison(what)
    else:
        print_results([what] if isinstance(what, Result) else what, details=details)


def print_results(results: Sequence[Result], *, stderr: bool = False, details: bool = False) -> None:
    console, found = _console(stderr), control_findings(results)
    for data, rows in dict.fromkeys((result.data, result.rows) for result in results):
        models = [result for result in results if (result.data, result.rows) == (data, rows)]
        fullest = min(models, key=lambda result: result.failed)
        sizes = f"{fullest.scores.n_sensitive:,} sensitive and {fullest.scores.n_invariant:,} invariant episodes"
        if fullest.is_multiple_choice:
            sizes = f"{len(fullest.outcomes):,} questions, each right only if all its rows are"
        elif fullest.control:
            sizes = f"the control {fullest.control}, {len(fullest.outcomes):,} episodes"
        _heading(console, f"{data}: {sizes}")
        if fullest.control in CONTROLS:
            _words(console, CONTROLS[fullest.control])
        counts = [name for name in ("unparsed", "refused", "failed") if any(getattr(result, name) for result in models)]
        console.print(_scores(models, fullest, _main_columns(fullest), counts))
        if fullest.scores.n_invariant and (details or not fullest.control):
            console.print(_scores(models, fullest, {name: HEADINGS[name] for name in ("ci_normal", "ci_severe")}, []))
        if fullest.scores.n_sensitive and (details or not fullest.control):
            console.print(f"Answers to sensitive queries under {printable('/'.join(fullest.criteria))}, in percent")
            console.print(_answer_pairs(models))
        for result in models:
            if details and result.outcomes:
                console.print(printable(f"{result.model} by category, beside {result.best_blind}"), soft_wrap=True)
                console.print(_categories(result))
        for result in models:
            has_controls = any(finding.model == result.model and data in finding.files for finding in found)
            if words := plain_words(result, has_controls=has_controls):
                _words(console, words)
        console.print()
    _print_findings(console, found)


def _print_findings(console: Console, found: Sequence[ControlFinding]) -> None:
    for files in dict.fromkeys(control_finding.files for control_finding in found):
        _heading(console, f"What the controls show, from {', '.join(map(str, files))}")
        for finding in found:
            if finding.files == files:
                _words(console, finding.sentence)
        console.print()


def print_comparison(comparison: Comparison, *, stderr: bool = False) -> None:
    console, first, second = _console(stderr), comparison.first, comparison.second
    for side, result in (("First: ", first), ("Second:", second)):
        control = f", the control {result.control}" if result.control else ""
        _heading(console, f"{side} {result.model} on {result.data}{control}")
    table = _table("", ["Episodes", "First", "Second", "Difference", "95% interval", "McNemar"])
    for name, heading in ({"overall": "Accuracy"} if first.is_multiple_choice else HEADINGS).items():
        lead = getattr(comparison.differences, name)
        if lead.total:
            percents = _percent(lead.first.percent), _percent(lead.second.percent), f"{lead.points:+.2f}"
            interval = "{:+.1f} to {:+.1f}".format(*lead.interval)
            table.add_row(heading, f"{lead.total:,}", *percents, interval, p_value(lead.p_value))
    console.print(table)
    blind = ", ".join(f"{name} {_percent(scores.overall)}" for name, scores in comparison.baselines.items())
    for line in (f"Blind, overall: {blind}.", compared_in_words(comparison)):
        _words(console, line)
    console.print()


def _heading(console: Console, text: str) -> None:
    console.print(printable(text), style="bold", soft_wrap=True)


def _words(console: Console, text: str) -> None:
    console.print(printable(text), soft_wrap=not console.is_terminal)


def _console(stderr: bool) -> Console:
    """A file or a pipe has no width, so nothing is folded or cut for it."""
    console = plain_console(stderr=stderr)
    console.width = console.width if console.is_terminal else 1000
    return console


def _table(first: str, numbers: Iterable[str]) -> Table:
    columns = (Column(name, justify="right", overflow="fold") for name in numbers)
    return Table(Column(first, overflow="fold"), *columns, box=box.HORIZONTALS, collapse_padding=True, pad_edge=False)


def _main_columns(result: Result) -> dict[str, str]:
    if result.is_multiple_choice:
        return {"overall": "Accuracy"}
    if includes(result.control, "crossed"):  # Every query is sensitive.
        return {"overall": "Crossed"}
    return {name: HEADINGS[name] for name in ("cs", "ci", "overall")}


def _scores(models: Sequence[Result], fullest: Result, columns: dict[str, str], counts: Sequence[str]) -> Table:
    table = _table("Model", [*columns.values(), *counts])
    for result in models:
        found = _picked(result.shares, columns)
        numbers = [_percent(share.percent) for share in found] + [f"{getattr(result, name):,}" for name in counts]
        table.add_row(printable(result.model), *numbers)
        table.add_row("  95% interval", *map(_interval, found), style="dim")
    table.add_section()
    for name, outcomes in fullest.blind.items():
        blind = _picked(shares(outcomes), columns)
        table.add_row(f"blind: {name}", *(_percent(share.percent) for share in blind), style="dim")
    return table


def _answer_pairs(models: Sequence[Result]) -> Table:
    """The right answers come first. Answers that are the same under every criterion show a rigid boundary."""
    right = sorted(
        {outcome.truths for result in models for outcome in result.outcomes if outcome.is_sensitive}, reverse=True
    )
    rigid = [(answer,) * len(models[0].criteria) for answer in ("Yes", "No")]
    given = sum((Counter(result.answer_pairs) for result in models), Counter[tuple[str | None, ...]]())
    seen = [answers for answers, _ in given.most_common() if None not in answers]
    shown = list(dict.fromkeys([*right, *rigid, *seen]))[:PAIRS_SHOWN]
    headings = ["/".join(map(str, answers)) + ("\n(right)" if answers in right else "") for answers in shown]
    has_rest = any(answers not in shown for answers in given)
    table = _table("Model", [*headings, *(["other"] if has_rest else [])])
    for result in models:
        pairs, total = result.answer_pairs, result.scores.n_sensitive
        counts = [pairs.get(answers, 0) for answers in shown]
        counts += [total - sum(counts)] if has_rest else []
        table.add_row(printable(result.model), *(_percent(Share(count, total).percent) for count in counts))
    return table


def _categories(result: Result) -> Table:
    columns = _main_columns(result)
    table = _table("", ["n", *columns.values(), "95% interval", "Blind"])

    def add(name: str, group: Group, style: str = "") -> None:
        found = _picked(group.shares, columns)
        blind = _percent(group.baselines[result.best_blind].overall)
        cells = [f"{len(group.outcomes):,}", *(_percent(share.percent) for share in found), _interval(found[-1]), blind]
        table.add_row(printable(name), *cells, style=style)

    for category, group in result.by_category().items():
        add(category, group, "bold")
        for (_, subcategory), part in group.by_subcategory().items():
            add(f"  {subcategory}", part)
    return table


def _picked(measures: Measures[Share], columns: Iterable[str]) -> list[Share]:
    return [getattr(measures, name) for name in columns]


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _interval(share: Share) -> str:
    return "{:.1f}-{:.1f}".format(*share.interval) if share.interval else ""
