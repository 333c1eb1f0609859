"""python -m benchmarks.zoom SAMPLES: prints the table of trained models on the results page. It resumes."""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import yaml

from ccicl.training.folder import TrainingFolder
from ccicl.training.overrides import changed
from ccicl.training.rows import TrainingRows
from ccicl.training.training import Training
from ccicl.zoom import zoom
from ccicl_core.engines.models import Model, load_model
from data_prep import build
from data_prep.flag_values import RecipeName, Shots
from data_prep.manifest import MANIFEST
from eval_client import Result, compare, evaluate, show
from serve.adapters import Adapter
from serve.engine_command import ServeOptions, serving_command
from serve.server import serving

PARTS, SIZE, TRAINING_EPISODES, PORT = Path(__file__).with_name("parts.yaml"), 256, 48, 8123
# Each adapter's rows, and its changes to that recipe's config. `tuned` goes on from wired by gradient.
ADAPTERS: dict[str, tuple[RecipeName, dict[str, float]]] = {
    "wired": ("wired", {}),
    "mct": ("mct", {}),
    "tuned": ("wired", {"max_steps": 24, "learning_rate": 1e-5}),
}


@dataclass(frozen=True)
class Trial:
    samples: Path
    out: Path
    seed: int  # of the episodes and of the training
    fold: int  # The first is tested on CC-Bench's own episodes.
    shots: Shots
    is_zoomed: bool

    @property
    def home(self) -> Path:
        pictures = "zoomed" if self.is_zoomed else "whole"
        return self.out / f"fold-{self.fold}-shots-{self.shots}" / f"{pictures}-{self.seed}"

    def products(self) -> tuple[Path, Path]:
        """This fold's spec, and a root that holds all its products."""
        spec, root = yaml.safe_load(PARTS.read_bytes()), self.out / "products"
        root.mkdir(parents=True, exist_ok=True)
        for name, category in spec["categories"].items():
            category["split"] = "train" if (category["split"] == "train") == (self.fold == 1) else "test"
            if not (root / name).is_symlink():
                (root / name).symlink_to(
                    self.samples.resolve() / ("parts" if name in ("fryum", "tire") else "mvtec") / name
                )
        (file := self.out / f"fold-{self.fold}.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
        return file, root

    def data(self, name: str, spec: str | Path, root: Path, **options: Any) -> Path:
        whole = replace(self, is_zoomed=False).home / name
        if not (whole / MANIFEST).exists():
            build(spec, root=root, out=whole, seed=self.seed, shots=self.shots, image_size=SIZE, **options)
        if not (self.home / name / MANIFEST).exists():
            zoom(whole, self.home / name)
        return self.home / name

    def adapter(self, name: str) -> Adapter:
        recipe, changes = ADAPTERS[name]
        rows = TrainingRows.load(self.data(recipe, *self.products(), episodes=TRAINING_EPISODES, recipe=recipe))
        model = changed(_model(recipe), {"seed": self.seed, "data_seed": self.seed, **changes})
        training = Training(model, rows, TrainingFolder(self.home / f"{name}-training"))
        if not training.is_finished():
            training.run()
        return Adapter(name, training.folder.adapter)

    def score(self, names: list[str], limit: int | None) -> list[Result]:
        """For each name, on the test episodes and then on the crossed ones."""
        adapters, model = [self.adapter(name) for name in names if name in ADAPTERS], _model("mct")
        source = ("industrial", self.samples / "mvtec") if self.fold == 1 else self.products()
        plain, crossed = self.data("test", *source), self.data("crossed", *source, control="crossed")
        command = serving_command(load_model("smolvlm"), adapters, ServeOptions("swift", port=PORT), model)
        asked = [name if name in ADAPTERS else model.weights for name in names]
        with serving(command, self.home / "server.log"):
            return evaluate(command.address.url, models=asked, data=[plain, crossed], out=self.home, limit=limit)


def _model(recipe: RecipeName) -> Model:
    return load_model("smolvlm", recipe=recipe).for_image_size(SIZE)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.zoom", description=__doc__)
    parser.add_argument("samples", type=Path, help="with mvtec/ and parts/; see docs/development.md")
    parser.add_argument("--models", nargs="+", default=["base", *ADAPTERS], choices=["base", *ADAPTERS])
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--fold", type=int, choices=(1, 2), default=1)
    parser.add_argument("--shots", type=int, choices=get_args(Shots), default=6)
    parser.add_argument("--limit", type=int, metavar="EPISODES")
    parser.add_argument("--only-zoomed", action="store_true")
    parser.add_argument("--out", type=Path, default=Path("runs/zoom"))
    given = parser.parse_args()
    trial = Trial(given.samples, given.out, given.seed, given.fold, given.shots, True)
    zoomed = trial.score(given.models, given.limit)
    show(zoomed, details=True)
    if not given.only_zoomed:
        names = [name for name in given.models if name != "tuned"]
        show(whole := replace(trial, is_zoomed=False).score(names, given.limit), details=True)
        after = {(one.model, one.control): one for one in zoomed}
        for before in whole:
            show(compare(before, after[before.model, before.control]))


if __name__ == "__main__":
    main()
