"""Scores defect-match as a user would, on built rows: CC-Bench's bottle, capsule and screw, and grape leaves."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from benchmarks.defect_match.products import Score, Table
from ccicl_core.vision.methods import BASELINE, DEFECT_MATCH
from data_prep import build
from eval_client import evaluate
from eval_client.scoring.results import Group

GRAPE = {
    "split": "test",
    "normal": ["healthy"],
    "minor": ["leaf_blight"],
    "moderate": ["black_rot"],
    "severe": ["esca"],
}
CONTROLS = ["crossed", "blank-shots", "blank-query", "shuffled-labels", "flipped-labels"]
VARIANTS: dict[str, dict[str, Any]] = {
    **{f"seed {seed}": {"seed": seed} for seed in range(1, 6)},
    "6 shots": {"shots": 6},
    "9 shots": {"shots": 9},
    "three criteria": {"criteria": 3},
    **{name: {"control": name} for name in CONTROLS},
}


def row_table(root: Path, scratch: Path) -> Table:
    def scored(spec: str | Path, source: Path, name: str, **options: Any) -> list[Group]:
        build(spec, root=source, out=scratch / name, **options)
        return [evaluate(way, data=scratch / name, out=scratch / "answers")[0] for way in (DEFECT_MATCH, BASELINE)]

    def lines() -> Iterator[tuple[str, list[Group]]]:
        plain = scored("industrial", root / "mvtec", "plain")
        yield from ((name, [one.by_category()[name] for one in plain]) for name in plain[0].by_category())
        yield "all three", plain
        yield from ((name, scored("industrial", root / "mvtec", name, **options)) for name, options in VARIANTS.items())
        spec = scratch / "grape.yaml"
        spec.write_text(
            yaml.safe_dump({"question": "Is there an anomaly in the image?", "categories": {"grape": GRAPE}})
        )
        yield "grape", scored(spec, root / "leaves", "grape")

    head = ["Rows", "Episodes", "CS", "CI", "Overall", "Nearest-shot", "Best blind"]
    return [head, *([name, *_cells(*groups)] for name, groups in lines())]


def _cells(ours: Group, nearest: Group) -> list[object]:
    overall, blind = ours.shares.overall, ours.baselines[ours.best_blind].overall
    percents = [
        f"{one:.0f}" if one is not None else ""
        for one in (ours.scores.cs, ours.scores.ci, nearest.scores.overall, blind)
    ]
    return [overall.total, *percents[:2], Score(overall.percent or 0, *overall.interval or (0, 100)), *percents[2:]]
