"""python -m benchmarks.defect_match SAMPLES: prints the tables of the results page, in Markdown."""

import argparse
from pathlib import Path

from benchmarks.defect_match.folders import folders, help_from_the_user, hidden, without_rejects
from benchmarks.defect_match.on_a_line import clips, promise
from benchmarks.defect_match.rows import rows

TABLES = {
    table.__name__: table for table in (folders, without_rejects, hidden, help_from_the_user, rows, promise, clips)
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.defect_match", description=__doc__)
    parser.add_argument("samples", type=Path, help="see docs/development.md")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    given = parser.parse_args()
    for name in given.only:
        head, *lines = TABLES[name](given.samples)
        for line in (head, ["---"] * len(head), *lines):
            cells = (f"{cell:.1f}" if isinstance(cell, float) else "" if cell is None else str(cell) for cell in line)
            print("|", " | ".join(cells), "|")
        print(flush=True)


if __name__ == "__main__":
    main()
