"""The table of scores, one per data file, with the blind baselines below the models."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from eval_client.results import Result
from eval_client.scores import Scores
from eval_client.terminal import printable
from eval_client.verdict import plain_words


def print_results(results: Sequence[Result], *, stderr: bool = False) -> None:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    for data in dict.fromkeys(result.data for result in results):
        models = [result for result in results if result.data == data]
        fullest = min(models, key=lambda result: result.failed)
        counts = [name for name in ("unparsed", "refused", "failed") if any(getattr(result, name) for result in models)]
        columns = (
            {"Accuracy": "overall"} if fullest.is_multiple_choice else {"CS": "cs", "CI": "ci", "Overall": "overall"}
        )
        numbers = [Column(name, justify="right", no_wrap=True) for name in (*columns, *counts)]
        table = Table(Column("Model", overflow="fold"), *numbers, box=box.HORIZONTALS)
        for result in models:
            table.add_row(
                printable(result.model),
                *_cells(result.scores, columns.values()),
                *(f"{getattr(result, n):,}" for n in counts),
            )
        table.add_section()
        for name, scores in fullest.baselines.items():
            table.add_row(f"blind: {name}", *_cells(scores, columns.values()), style="dim")

        sizes = f"{fullest.scores.n_sensitive:,} sensitive and {fullest.scores.n_invariant:,} invariant episodes"
        if fullest.is_multiple_choice:
            sizes = f"{fullest.episodes:,} questions, each right only if all its rows are"
        console.print(printable(f"{data}: {sizes}"), style="bold", soft_wrap=True)
        console.print(table)
        for result in models:
            console.print(printable(plain_words(result)), soft_wrap=not console.is_terminal)
        console.print()


def _cells(scores: Scores, names: Iterable[str]) -> list[str]:
    return ["-" if value is None else f"{value:.2f}" for value in (getattr(scores, name) for name in names)]
