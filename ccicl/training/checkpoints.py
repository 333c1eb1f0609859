"""Reads how far swift has come from the files that it writes."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    step: int
    is_last: bool


def newest_checkpoint(folder: Path, ranks: int) -> Checkpoint | None:
    """Passes over one that a kill cut off. The first rank writes its state last; each other one its random state."""
    whole = []
    for path in folder.glob("checkpoint-*"):
        with suppress(OSError, ValueError, KeyError):
            state = json.loads((path / "trainer_state.json").read_bytes())
            if sum(file.stat().st_size > 0 for file in path.glob("rng_state*.pth")) >= ranks:
                whole.append(Checkpoint(path, state["global_step"], state["global_step"] >= state["max_steps"]))
    return max(whole, key=lambda checkpoint: checkpoint.step, default=None)


def last_logged_step(folder: Path) -> int:
    history, step = folder / "logging.jsonl", 0
    for line in history.read_bytes().splitlines() if history.exists() else []:
        with suppress(ValueError, KeyError):  # a line that swift is still writing, or its closing summary
            step = int(json.loads(line)["global_step/max_steps"].partition("/")[0])
    return step


def last_wiring_count(log: Path) -> tuple[str, int, int] | None:
    """What wiring.py counts now, how many are done, and how many there are."""
    found = re.findall(r"^Wiring\. ([\w ]+): (\d+) of (\d+)\n", log.read_text(errors="replace"), re.MULTILINE)
    return (found[-1][0], int(found[-1][1]), int(found[-1][2])) if found else None
