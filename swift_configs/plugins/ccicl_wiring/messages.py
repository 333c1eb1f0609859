"""What wiring tells the user."""

import sys
from typing import NoReturn


def progress(percent: int) -> None:
    print(f"\nWiring: {percent}%", file=sys.stderr, flush=True)  # `ccicl train` reads these lines.


def refuse(cause: str) -> NoReturn:
    sys.exit(f"error: the recipe wired {cause}")
