"""The real products that defect-match is measured on, and draws of examples from them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ccicl import Criterion
from ccicl.inspection.evaluation.error_rates import Labelled
from ccicl.inspection.intake import find_files
from ccicl_core.grouping import grouped, seeded
from ccicl_core.terminal import say
from ccicl_core.vision.methods.defect_match import fit
from ccicl_core.vision.methods.defect_match.calibration import Fit
from ccicl_core.vision.pictures import SIDES

# Each one's folder, and the kinds that the lenient criterion tolerates. Those of bottle, capsule and screw are
# CC-Bench's, and the others are model-labelled.
SETS: Mapping[str, Mapping[str, Sequence[str]]] = {
    "varied": {
        "products/fabric": ["nep", "fuzzyball"],
        "products/ball_screw": ["small_pit"],
        "products/juice_bottle": [],
        "products/casting": [],
        "products/hazelnut": [],
        "products/weld_xray": ["porosity"],
        "products/hide": ["folding_marks", "growth_marks"],
    },
    "benchmark": {
        "mvtec/bottle": ["contamination"],
        "mvtec/capsule": ["scratch", "faulty_imprint", "squeeze"],
        "mvtec/screw": ["scratch_neck", "scratch_head"],
        "mvtec/transistor": ["bent_lead", "damaged_case"],
        "mvtec/leather": ["glue", "color"],
        "parts/fryum": ["different_colour_spot", "similar_colour_spot", "small_scratches", "burnt"],
        "parts/tire": ["contamination"],
    },
}
FITTED_ON = ["parts/fryum", "products/ball_screw", "leaves/apple", "leaves/corn"]
GOOD, GOOD_EXAMPLES, DEFECT_EXAMPLES, DRAWS = "good", 10, 3, 5
Table = Sequence[Sequence[object]]  # with its head


@dataclass(frozen=True)
class Product:
    root: Path
    name: str

    @property
    def tolerated(self) -> Sequence[str]:
        return next(products[self.name] for products in SETS.values() if self.name in products)

    @property
    def masks(self) -> Path:
        top, name = self.name.split("/")
        return self.root / self.name / "ground_truth" if top == "mvtec" else self.root / f"{top}_masks" / name

    @cached_property
    def files(self) -> dict[str, list[Path]]:
        paths = [path for path in find_files([self.root / self.name]) if "ground_truth" not in path.parts]
        return grouped(paths, lambda path: path.parent.name)

    def draw(self, number: int) -> tuple[list[Path], list[Path]]:
        """The examples, and the rest. Of a dozen good pictures or fewer, five are examples."""
        rng, good = seeded(number, "folders", self.name), GOOD_EXAMPLES if len(self.files[GOOD]) > 12 else 5
        examples = [
            p
            for kind, paths in self.files.items()
            for p in rng.sample(paths, good if kind == GOOD else DEFECT_EXAMPLES)
        ]
        return examples, [path for paths in self.files.values() for path in paths if path not in examples]

    @contextmanager
    def held_out(self) -> Iterator[None]:
        """Within this, the weights are fitted without it."""
        say(f"Measuring {self.name}")
        others = [name for name in FITTED_ON if name != self.name]
        weights = Fit.shipped() if others == FITTED_ON else _fitted(self.root, *others)
        with patch.object(Fit, "shipped", lambda: weights):
            yield


def fitted(examples: Sequence[Path], tolerated: Collection[str] = (), **flags: Any) -> Criterion:
    """The files are given one by one, so their folders' names are not known."""
    ok, reject = ([path for path in examples if _is_reject(path, tolerated) == side] for side in (False, True))
    return Criterion.fit(ok=ok, reject=reject, self_check=False, **flags)


def judged(criterion: Criterion, paths: Sequence[Path], tolerated: Collection[str] = ()) -> list[Labelled]:
    pairs = zip(paths, criterion.judge_all(paths)[0], strict=True)
    return [Labelled(SIDES[_is_reject(path, tolerated)], path.parent.name, verdict) for path, verdict in pairs]


def _is_reject(path: Path, tolerated: Collection[str]) -> bool:
    return path.parent.name not in (GOOD, *tolerated)


@cache
def _fitted(root: Path, *names: str) -> Fit:
    return fit.fit_weights({name: _trials(root / name) for name in names})


@cache
def _trials(folder: Path) -> list[fit.Trial]:
    return fit.trials_of(fit.read_product(folder), folder.name)
