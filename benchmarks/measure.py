"""Runs a command, and takes its time and memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float  # at its peak


@dataclass(frozen=True)
class Finding:
    what: str
    values: Sequence[float]  # one per repeat
    at_most: float | None = None

    @property
    def met(self) -> bool:
        return self.at_most is None or statistics.median(self.values) <= self.at_most

    def __str__(self) -> str:
        figure = f"{statistics.median(self.values):,.2f} ({min(self.values):,.2f} to {max(self.values):,.2f})"
        target = "" if self.at_most is None else f"at most {self.at_most:g}: {'met' if self.met else 'MISSED'}"
        return f"{self.what:<66}{figure:<30}{target}"


def run_python(arguments: Sequence[object], environment: Mapping[str, str]) -> Usage:
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], env={**os.environ, **environment}, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            log.seek(0)
            raise RuntimeError(log.read().decode())
    return Usage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
