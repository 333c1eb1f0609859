"""Runs a command, and takes its time and memory."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

LONG_SECONDS = 60
# A child's peak memory starts at that of its parent, so a small process stands in between.
_LAUNCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6]))
sys.exit(status)
"""


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float  # at its peak


@dataclass(frozen=True)
class Measurement:
    what: str
    values: Sequence[float]  # one per repeat
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool:
        median = statistics.median(self.values)
        return (self.at_most is None or median <= self.at_most) and (self.at_least is None or median >= self.at_least)

    def __str__(self) -> str:
        low, median, high = (_rounded(way(self.values)) for way in (min, statistics.median, max))
        figure = f"{median} ({low} to {high})" if len(self.values) > 1 else median
        bounds = [
            f"{word} {at:g}" for word, at in (("at most", self.at_most), ("at least", self.at_least)) if at is not None
        ]
        target = f"{' and '.join(bounds)}: {'met' if self.met else 'MISSED'}" if bounds else ""
        return f"{self.what:<72}{figure:<30}{target}"


def _rounded(value: float) -> str:
    return f"{value:.2g}" if abs(value) < 0.1 else f"{value:,.2f}"


def ratios(tops: Sequence[float], bottoms: Sequence[float]) -> list[float]:
    return [top / bottom for top, bottom in zip(tops, bottoms, strict=True)]


def run(command: Sequence[object], environment: Mapping[str, str], folder: Path | None = None) -> Usage:
    words = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(words, env={**os.environ, **environment}, cwd=folder, capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode(errors="replace")[-5000:])
    usage = Usage(*json.loads(done.stdout))
    if usage.seconds > LONG_SECONDS:
        note(" ".join(Path(str(word)).name for word in command[:4]), usage.seconds)
    return usage


def note(what: str, seconds: float) -> None:
    """Shows progress, as a finding may be an hour away."""
    print(f"  ({what}: {seconds:,.0f} s)", file=sys.stderr, flush=True)


def run_python(arguments: Sequence[object], environment: Mapping[str, str]) -> Usage:
    return run([sys.executable, *arguments], environment)
