"""What wiring tells the user."""

import sys
from typing import NoReturn


def progress(counted: str, done: int, total: int) -> None:
    print(f"\nWiring. {counted}: {done} of {total}", file=sys.stderr, flush=True)  # `ccicl train` reads these lines.


def refuse(cause: str) -> NoReturn:
    sys.exit(f"error: wiring {cause}")
