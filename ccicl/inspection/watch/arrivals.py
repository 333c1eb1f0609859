"""Notices what arrives in a camera's folder. It lists the folder again and again, as a system's events can get lost."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ccicl.inspection.intake import is_picture
from ccicl_core.errors import DataError
from ccicl_core.terminal import say
from data_prep.files.listing import walk, without_masks

QUIET_SECONDS = 1.0  # A file is taken for whole once it has not changed for so long.
PAUSE_SECONDS, AT_ONCE = 0.2, 8


def signature(path: Path) -> str:
    """Differs once the file is written again, also with an older time. It is empty if there is no file."""
    with suppress(OSError):
        state = path.stat()
        return f"{state.st_size} {state.st_mtime_ns}"
    return ""


def arrivals(folders: Sequence[Path], is_new: Callable[[Path, str], bool]) -> Iterator[dict[Path, str]]:
    """A few files at a time, with their signatures: first what is there, and then what comes."""
    since: dict[tuple[Path, str], float] = {}
    masks: set[tuple[Path, str]] = set()
    while True:
        began, listed = time.monotonic(), _listed(folders)
        signed = [
            pair for path in listed if (pair := (path, signature(path)))[1] and pair not in masks and is_new(*pair)
        ]
        now = time.monotonic()
        since = {pair: since.get(pair, now) for pair in signed}
        quiet = dict(pair for pair in signed if now - since[pair] >= QUIET_SECONDS)
        kept = without_masks(list(quiet), folders, lambda line: say(f"Warning: {line}"), among=listed) if quiet else []
        masks |= {(path, quiet[path]) for path in quiet.keys() - kept}
        for start in range(0, len(kept), AT_ONCE):
            yield {path: quiet[path] for path in kept[start : start + AT_ONCE]}
        time.sleep(0 if kept else max(PAUSE_SECONDS, now - began))


def _listed(folders: Sequence[Path]) -> list[Path]:
    """A folder may be gone for a while, as when it is replaced."""
    found: list[Path] = []
    for folder in folders:
        with suppress(DataError, OSError):
            found += filter(is_picture, walk(folder))
    return found
