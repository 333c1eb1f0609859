"""make bench, or python -m benchmarks NAME"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import judging, reporting, scaling

BENCHMARKS = {
    "building": (scaling.findings, "2,000 and 20,000 images: about 30 minutes on 2 cores, and 5 GB of temporary files"),
    "judging": (judging.findings, "1,000 images: about 10 minutes on 2 cores, and the training environment for torch"),
    "reporting": (reporting.findings, "3,580 episodes and 8 models: about 10 minutes on 2 cores, and Chromium"),
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("name", nargs="?", choices=BENCHMARKS, help="default: all")
    chosen = parser.parse_args().name
    print("Each figure is a median, with the range of the repeats.")
    met = True
    for name in [chosen] if chosen else BENCHMARKS:
        findings, size = BENCHMARKS[name]
        print(f"{name.capitalize()} {size}.", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            for finding in findings(Path(folder)):
                print(finding, flush=True)
                met &= finding.met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
