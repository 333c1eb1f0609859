"""Messages and progress. They go to standard error, and nothing in them is read as markup."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

from rich.console import Console
from tqdm import tqdm

LINE_SECONDS = 20
_is_muted: ContextVar[bool | None] = ContextVar("is_muted", default=None)
tqdm.monitor_interval = 0  # Its thread would repeat a line.
tqdm.set_lock(threading.RLock())  # Its own is a semaphore of the system's, which a kill would leave behind.


def plain_console(*, stderr: bool) -> Console:
    """In a notebook, rich's own display needs widgets, so plain lines are printed there too."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, force_jupyter=False)


console = plain_console(stderr=True)


def printable(text: str) -> str:
    """File names, cells and a server's words may come from anyone, and must not be able to steer the terminal."""
    return (
        text
        if text.isprintable()
        else "".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in text)
    )


def say(message: str) -> None:
    if not _is_muted.get():
        with tqdm.external_write_mode(sys.stderr):
            console.print(printable(message), soft_wrap=True)


@contextmanager
def muted(is_muted: bool = True) -> Iterator[None]:
    """No messages or progress from this thread. The outermost use wins, so `muted(False)` lets quiet code talk."""
    before = _is_muted.set(is_muted if _is_muted.get() is None else _is_muted.get())
    try:
        yield
    finally:
        _is_muted.reset(before)


@contextmanager
def progress(counted: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each advance. A terminal gets a bar, and a log a line now and then."""
    count = "{n:,.0f} of {total:,.0f}, {remaining} left"
    style: dict[str, Any] = {"bar_format": f"{{desc}} {{bar:30}} {count}"}
    if not console.is_terminal:
        lines = SimpleNamespace(write=lambda text: say(f"  {text.strip()}") if text.strip() else None)
        style = {"bar_format": f"{{desc}}: {count}", "file": lines, "mininterval": LINE_SECONDS, "delay": LINE_SECONDS}
    with tqdm(
        desc=counted, total=total, initial=done, miniters=1, leave=False, disable=bool(_is_muted.get()), **style
    ) as bar:
        yield bar.update


@contextmanager
def waiting(message: str) -> Iterator[None]:
    """Shows that a step of unknown length is still going."""
    say(message)
    with console.status("") if console.is_terminal else nullcontext():
        yield
