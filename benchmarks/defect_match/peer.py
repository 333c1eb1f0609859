"""Runs AnomalyDINO in the training environment, which has torch."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks import rivals
from ccicl_core.engines.environments import TRAIN


class Answer(NamedTuple):
    scores: list[float]
    seconds: float  # for the pictures, once the examples are read


def ask_peer(tasks: Sequence[tuple[Sequence[Path], Sequence[Path]]]) -> list[Answer]:
    """A task is clean examples, and the pictures to score by them."""
    command = [TRAIN.build().with_name("python"), Path(rivals.__file__).with_name("anomaly_dino.py")]
    printed = subprocess.check_output(command, input=json.dumps(tasks, default=str), text=True)
    return [Answer(**one) for one in json.loads(printed)]
