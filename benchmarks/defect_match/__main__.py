"""python -m benchmarks.defect_match: fits defect-match's numbers again, or measures its accuracy."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.defect_match import draws, on_a_line
from benchmarks.defect_match.fit import fit_weights
from benchmarks.defect_match.products import FITTED_ON, LEAVES, PARTS, STAND_IN, Table
from benchmarks.defect_match.projection import fit_projection
from benchmarks.defect_match.rows import row_table
from benchmarks.defect_match.samples import read_product
from ccicl_core.vision.defects.decision import WEIGHTS, Weights
from ccicl_core.vision.defects.encoder import PROJECTION

LINES = {
    "criteria": draws.criteria_line,
    "errors": draws.errors_line,
    "unknown": draws.unknown_line,
    "detection": draws.detection_line,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.defect_match", description=__doc__)
    parser.add_argument(
        "job", choices=["fit", "measure", "rows", *LINES, *on_a_line.TABLES], help="measure prints all of the tables"
    )
    parser.add_argument("root", type=Path, help="holds mvtec/, parts/, parts_masks/, leaves/ and clips/")
    job, root = vars(parser.parse_args()).values()
    if job == "fit":
        np.savez_compressed(PROJECTION, **fit_projection()._asdict())
        WEIGHTS.write_text(_fitted(root, FITTED_ON).model_dump_json(indent=2) + "\n")
        return print(f"Wrote {PROJECTION} and {WEIGHTS}")
    if job in ("measure", "rows"):
        with tempfile.TemporaryDirectory() as scratch:
            _show(row_table(root, Path(scratch)))
    if lines := [line for name, line in LINES.items() if job in ("measure", name)]:
        parts, leaves = ([_subject(root, *one) for one in some.items()] for some in (PARTS, LEAVES))
        for line in lines:
            _show(draws.table_of(line, parts, leaves))
    for name, table in on_a_line.TABLES.items():
        if job in ("measure", name):
            _show(table(root))


def _fitted(root: Path, names: Sequence[str]) -> Weights:
    return fit_weights({Path(name).name: read_product(root / name) for name in names})


def _subject(root: Path, name: str, tolerated: Sequence[str]) -> draws.Subject:
    others = [STAND_IN if one == name else one for one in FITTED_ON]
    weights = _fitted(root, others) if name in FITTED_ON else Weights.shipped()
    return draws.Subject(root, name, read_product(root / name), tolerated, weights)


def _show(table: Table) -> None:
    """In Markdown."""
    for line in (table[0], ["---"] * len(table[0]), *table[1:]):
        print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in line), "|")
    print(flush=True)


if __name__ == "__main__":
    main()
