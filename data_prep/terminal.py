"""Messages and progress. They go to standard error, and nothing in them is read as markup."""

from rich.console import Console

console = Console(stderr=True, markup=False, emoji=False, highlight=False)


def say(message: str) -> None:
    console.print(message, soft_wrap=True)
