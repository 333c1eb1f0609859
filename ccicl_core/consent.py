"""Asks for the user's word before their pictures leave the machine, or someone else's code runs."""

import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from ccicl_core.commands import FUNCTION, TRUST_FLAG, TRUST_VARIABLE
from ccicl_core.errors import CciclError
from ccicl_core.terminal import muted, say

# The settings of swift and vLLM that name code to import
_LOADS_CODE = re.compile(r"plugin|register|local_repo|trust.remote|middleware|logits.processors|.cls$")
_trusted: set[str] = set()


class Declined(CciclError):
    """The user has not agreed."""


@muted(False)
def confirm(what: str, otherwise: str) -> None:
    """`otherwise` tells how to agree where there is no terminal."""
    if sys.stdin and sys.stdin.isatty():
        say(f"{what}\nGo on? [y/N]")
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return
        raise Declined(f"you did not agree. {otherwise}")
    raise Declined(f"{what}\nThere is no terminal to confirm that on. {otherwise}")


def confirm_code(source: object, names: list[str]) -> None:
    """A file or a model may come from anyone, so it alone cannot run code."""
    what = f"{source}: would run Python code, with all your rights: {', '.join(name[:200] for name in names[:5])}"
    if names and os.environ.get(TRUST_VARIABLE) != "1" and what not in _trusted:
        confirm(what, f"If you have read it, or trust its authors, add {TRUST_FLAG}.")
        _trusted.add(what)


def code_in(document: Any) -> Iterator[str]:
    """The functions and settings in a YAML document that lead to code."""
    waiting, seen = [document], set()  # YAML's aliases may repeat a part without end.
    while waiting:
        if isinstance(part := waiting.pop(), str) and part.startswith(FUNCTION):
            yield part
        elif isinstance(part, dict | list) and id(part) not in seen:
            seen.add(id(part))
            waiting += part.values() if isinstance(part, dict) else part
            pairs = part.items() if isinstance(part, dict) else ()
            yield from (f"{key}: {value}" for key, value in pairs if value and _LOADS_CODE.search(str(key)))
