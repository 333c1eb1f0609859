"""make bench, or python -m benchmarks NAME..."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    building,
    building_scale,
    client,
    judging,
    reporting,
    seeking,
    serving,
    starting,
    station,
    training,
)

# With the minutes that each takes on 2 cores
BENCHMARKS = {
    "help": (starting.help_findings, 1),
    "seeking": (seeking.findings, 1),
    "client-cpu": (client.cpu_findings, 2),
    "client-memory": (client.memory_findings, 3),
    "building": (building.findings, 2),
    "serving": (serving.findings, 7),
    "training": (training.findings, 7),
    "demo": (starting.demo_findings, 13),
    "building-scale": (building_scale.findings, 7),
    "judging": (judging.findings, 8),
    "station": (station.findings, 4),
    "reporting": (reporting.findings, 2),
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Exits with 1 if a target is missed.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}; default: all")
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    print("A repeated figure is a median, with its range.")
    met = True
    for name in names:
        findings, minutes = BENCHMARKS[name]
        print(f"\n{name}: about {minutes} min on 2 cores", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for finding in findings(Path(folder)):
                print(finding, flush=True)
                met &= finding.met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
