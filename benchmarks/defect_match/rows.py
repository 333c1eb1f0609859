"""Scores defect-match as a user would, on built rows: CC-Bench's bottle, capsule and screw, and grape leaves."""

import tempfile
from pathlib import Path
from typing import Any

from benchmarks.adapters.tasks import TASKS
from benchmarks.defect_match.products import Table
from ccicl_core.vision.methods import BASELINE, DEFAULT
from data_prep import build
from eval_client import evaluate

VARIANTS: dict[str, dict[str, Any]] = {
    **{f"seed {seed}": {"seed": seed} for seed in range(1, 6)},
    "6 shots": {"shots": 6},
    "crossed": {"control": "crossed"},
    "blank shots": {"control": "blank-shots"},
}


def rows(root: Path) -> Table:
    def line(name: str, spec: str | Path, source: Path, **options: Any) -> list[object]:
        build(spec, root=source, out=(data := Path(scratch, "data")), **options)
        ours, nearest = (evaluate(method, data=data, out=Path(scratch, "answers"))[0] for method in (DEFAULT, BASELINE))
        scores, blind = ours.scores, ours.baselines[ours.best_blind].overall
        return [name, len(ours.outcomes), scores.cs, scores.ci, scores.overall, nearest.scores.overall, blind]

    with tempfile.TemporaryDirectory() as scratch:
        return [
            ["Rows", "Episodes", "CS", "CI", "Overall", "Nearest-shot", "Best blind"],
            *(line(name, "industrial", root / "mvtec", **options) for name, options in VARIANTS.items()),
            line("grape", TASKS["grape"].test_spec, root / "leaves"),
        ]
