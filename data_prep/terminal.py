"""Messages and progress. They go to standard error, and nothing in them is read as markup."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

console = Console(stderr=True, markup=False, emoji=False, highlight=False)
LINE_SECONDS = 15


def printable(text: str) -> str:
    """File names and cells may come from anyone, and must not be able to steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else "?" for character in text)


def say(message: str) -> None:
    console.print(printable(message), soft_wrap=True)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each advance. A terminal gets a bar; a file gets a line now and then."""
    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(description, total=total)
    last_line = time.monotonic()

    def advance(steps: int) -> None:
        nonlocal last_line
        bar.advance(task, steps)
        if bar.disable and time.monotonic() - last_line >= LINE_SECONDS:
            last_line = time.monotonic()
            say(f"{description}: {bar.tasks[0].percentage:.0f}%")

    with bar:
        yield advance
