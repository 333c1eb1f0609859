"""Messages on standard error. Nothing in them is read as markup."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

_console = Console(stderr=True, markup=False, emoji=False, highlight=False)


def say(message: str) -> None:
    _console.print(message, soft_wrap=True)


@contextmanager
def waiting(message: str) -> Iterator[None]:
    """Shows that a step of unknown length is still going."""
    say(message)
    columns = SpinnerColumn(), TimeElapsedColumn()
    with Progress(*columns, console=_console, transient=True, disable=not _console.is_terminal) as progress:
        progress.add_task("")
        yield
