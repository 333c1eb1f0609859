"""make bench"""

import sys
import tempfile
from pathlib import Path

from benchmarks import scaling


def main() -> int:
    print("Building 2,000 and 20,000 images takes about 30 minutes on 2 cores, and 5 GB of temporary files.")
    print("Each figure is a median, with the range of the repeats.", flush=True)
    met = True
    with tempfile.TemporaryDirectory() as folder:
        for finding in scaling.findings(Path(folder)):
            print(finding, flush=True)
            met &= finding.met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
