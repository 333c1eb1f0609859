"""The promise of a rate of escapes, and nearest-shot on clips."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from benchmarks.defect_match.products import DRAWS, GOOD, GOOD_EXAMPLES, Product, Table, fitted, judged
from ccicl import Criterion
from ccicl.inspection.evaluation.error_rates import Labelled, Rates
from ccicl_core.grouping import seeded
from ccicl_core.vision.methods import BASELINE

PERCENT, REJECTS = 10, 29  # No fewer reject examples can promise that rate.


def promise(root: Path) -> Table:
    table: list[Sequence[object]] = [["", "Held", "Escapes", "Scrap", "Reviewed"]]
    for name in ("mvtec/capsule", "mvtec/screw", "parts/tire"):
        files, runs = Product(root, name).files, list[list[Labelled]]()
        bad = [path for kind, paths in files.items() if kind != GOOD for path in paths]
        for rng in (seeded(draw, "promise", name) for draw in range(DRAWS)):
            examples = rng.sample(files[GOOD], GOOD_EXAMPLES) + rng.sample(bad, REJECTS)
            rest = [path for path in (*files[GOOD], *bad) if path not in examples]
            runs.append(judged(fitted(examples, max_escapes=PERCENT), rest))
        held = sum((Rates.of(run).escapes.percent or 0) <= PERCENT for run in runs)
        rates = (statistics.mean(Rates.of(run)[place].percent or 0 for run in runs) for place in range(3))
        table.append([Path(name).name, f"{held} of {DRAWS}", *rates])
    return table


def clips(root: Path) -> Table:
    criterion = Criterion.fit(ok=root / "clips/noFight", reject=root / "clips/fight", method=BASELINE)
    return [["Nearest-shot on clips"], *([note] for note in criterion.notes)]
