"""Messages and progress. They go to standard error, and nothing in them is read as markup."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

LINE_SECONDS = 20
_is_muted = ContextVar("is_muted", default=False)


def plain_console(*, stderr: bool) -> Console:
    """In a notebook, rich's own display needs widgets, so plain lines are printed there too."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, force_jupyter=False)


console = plain_console(stderr=True)


def printable(text: str) -> str:
    """File names, cells and a server's words may come from anyone, and must not be able to steer the terminal."""
    return text if text.isprintable() else "".join(one if one.isprintable() or one == "\n" else "?" for one in text)


def say(message: str) -> None:
    if not _is_muted.get():
        console.print(printable(message), soft_wrap=True)


@contextmanager
def muted() -> Iterator[None]:
    """No messages or progress from this thread. Others go on printing."""
    before = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(before)


@contextmanager
def progress(description: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each advance. A terminal gets a bar; a file gets a line now and then.

    `description` says what is counted.
    """
    count = TextColumn("{task.completed:,.0f} of {task.total:,.0f}")
    columns = description, BarColumn(), count, TimeElapsedColumn(), "left:", TimeRemainingColumn()
    is_hidden = _is_muted.get() or not console.is_terminal
    bar = Progress(*columns, console=console, transient=True, disable=is_hidden, speed_estimate_period=300)
    task, last_line = bar.add_task("", total=total, completed=done), time.monotonic()

    def advance(steps: int) -> None:
        nonlocal last_line
        bar.advance(task, steps)
        if bar.disable and steps and time.monotonic() - last_line >= LINE_SECONDS:
            last_line = time.monotonic()
            say(f"  {description}: {bar.tasks[0].completed:,.0f} of {total:,}")

    with bar:
        yield advance


@contextmanager
def waiting(message: str) -> Iterator[None]:
    """Shows that a step of unknown length is still going."""
    say(message)
    columns = SpinnerColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as spinner:
        spinner.add_task("")
        yield
