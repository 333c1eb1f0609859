"""python -m benchmarks.adapters SAMPLES TASK: trains, serves and scores adapters for the results page. It resumes."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.adapters.table import print_table
from benchmarks.adapters.tasks import TASKS, Task, built
from ccicl.training.folder import TrainingFolder
from ccicl.training.overrides import changed
from ccicl.training.rows import TrainingRows
from ccicl.training.training import Training
from ccicl_core.engines.models import load_model
from data_prep.flag_values import DEFAULT_SEED
from data_prep.recipes import recipe_named
from eval_client import Result, evaluate
from serve.adapters import Adapter
from serve.address import claim_port
from serve.engine_command import ServeOptions, serving_command
from serve.server import serving

BASE = "base"
# Each adapter's build options. Its seed is that of the episodes and of the training.
ADAPTERS: dict[str, dict[str, Any]] = {
    "mct": {"recipe": "mct", "seed": 42, "episodes": 24},
    "wired": {"recipe": "wired", "seed": 42, "episodes": 48},
    "tuned": {"recipe": "tuned", "seed": 42},
    "tuned-43": {"recipe": "tuned", "seed": 43},
    "tuned-only-a": {"recipe": "tuned", "seed": 42, "train_criterion": "A"},
}


@dataclass(frozen=True)
class Trial:
    task: Task
    samples: Path
    out: Path
    model: str
    image_size: int
    episodes: int
    is_zoomed: bool

    def _data(self, name: str, spec: str | Path, root: Path, **options: Any) -> Path:
        options |= {"shots": self.task.shots, "image_size": self.image_size}
        return built(self.out / "data" / name, spec, root, is_zoomed=self.is_zoomed, **options)

    def adapter(self, name: str) -> Adapter:
        options = {"episodes": self.task.training_episodes, **ADAPTERS[name]}
        table = self.task.training_table(self.samples, self.out / "training.csv")
        seed = options["seed"]
        if self.task.has_zoom:  # Other episodes have other close-ups, and encoding those takes longer than training.
            options["seed"] = DEFAULT_SEED
        rows = TrainingRows.load(self._data(name, self.task.training_spec, table, **options))
        model = load_model(self.model, recipe=rows.recipe.config).for_image_size(self.image_size)
        model = changed(model, {"seed": seed, "data_seed": seed})
        training = Training(model, rows, TrainingFolder(self.out / name))
        if not training.is_finished():
            training.run()
        return Adapter(name, training.folder.adapter)

    def tests(self, name: str) -> list[Path]:
        """The plain episodes and the crossed ones, in the shape that it was trained in."""
        shape = recipe_named(ADAPTERS[name]["recipe"]).shape() if name in ADAPTERS else {}
        source, prefix = (self.task.test_spec, self.samples / self.task.test_folder), "turns-" * bool(shape)
        return [
            self._data(f"{prefix}{control or 'test'}", *source, episodes=self.episodes, control=control, **shape)
            for control in (None, "crossed")
        ]

    def score(self, names: list[str]) -> dict[str, list[Result]]:
        adapters, model = [self.adapter(name) for name in names if name != BASE], load_model(self.model)
        tests = {name: self.tests(name) for name in names}
        options = ServeOptions(port=claim_port())
        command = serving_command(model, adapters, options, model.for_image_size(self.image_size))
        with serving(command, self.out / "server.log"):
            return {
                name: evaluate(
                    command.address.url, models=model.weights if name == BASE else name, data=data, out=self.out
                )
                for name, data in tests.items()
            }


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.adapters", description=__doc__)
    parser.add_argument("samples", type=Path, help="with leaves/, mvtec/ and parts/; see docs/development.md")
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("--only", nargs="+", default=[BASE, *ADAPTERS], choices=[BASE, *ADAPTERS])
    parser.add_argument("--model", default="smolvlm")
    parser.add_argument("--image-size", type=int, default=512)
    parser.add_argument("--episodes", type=int, default=64, help="of the test, and as many crossed ones")
    parser.add_argument("--no-zoom", action="store_true")
    parser.add_argument("--out", type=Path, help="default: runs/adapters-TASK. Give each set of flags its own.")
    given = parser.parse_args()
    task, out = TASKS[given.task], given.out or Path("runs", f"adapters-{given.task}")
    is_zoomed = task.has_zoom and not given.no_zoom
    trial = Trial(task, given.samples, out, given.model, given.image_size, given.episodes, is_zoomed)
    print_table(trial.score(given.only), out)


if __name__ == "__main__":
    main()
