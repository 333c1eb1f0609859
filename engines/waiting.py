"""Shows that a step of unknown length is still going."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn


@contextmanager
def waiting(message: str) -> Iterator[None]:
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    console.print(message, soft_wrap=True)
    columns = SpinnerColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        progress.add_task("")
        yield
