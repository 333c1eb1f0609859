"""The whole loop: build the data, train, serve base and adapter, and score both. Finished steps are skipped."""

import asyncio
import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ccicl.training import Training
from data_prep import DataError, build
from data_prep.options import DEFAULT_SEED
from data_prep.report import Report
from data_prep.spec_file import read_spec
from engines.environments import TRAIN, has_gpu
from engines.models import SMOLVLM_SIZE, Model, load_model
from eval_client.asking import ask_all, unanswered
from eval_client.endpoints import SELF_HOSTED_SETTINGS, resolve_endpoint
from eval_client.log import LOG_NAME, Subject, open_log
from eval_client.questions import RowFile, load_rows
from eval_client.results import Result, logged_result
from eval_client.table import print_results
from eval_client.terminal import say
from serve.adapters import Adapter
from serve.commands import Engine, serving_command
from serve.server import claim_port, serving

RUN_FORMAT = 1
ADAPTER_NAME = "mct"
SMALL_IMAGE_SIZE = 256
# Seconds that SmolVLM-256M takes at that size on two cores. They serve only to tell the user what to expect.
INSTALL_SECONDS, START_SECONDS, STEP_SECONDS, ROW_SECONDS = 120, 30, 6.0, 1.1


@dataclass(frozen=True)
class Loop:
    spec: str
    model: Model
    out: Path
    root: str | Path | None = None
    seed: int = DEFAULT_SEED
    image_size: int | None = None
    episodes: int | None = None
    engine: Engine = "auto"
    crop: str | None = None
    skip_unreadable: bool = False

    def run(self) -> list[Result]:
        # These two fail in a moment, and so come before anything is written or trained.
        read_spec(self.spec, Report())
        serving_command(self.model, [], 0, self.engine).check_hardware()
        self.out.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.out / ".run.lock", blocking=False):
                training, rows = self._build()
                adapter = self._train(training, rows)
                results = self._score(adapter, rows)
                self._record(adapter, results)
        except Timeout as error:
            raise DataError(f"{self.out}: another run is using it; wait, or choose another --out") from error
        say("")
        print_results(results)
        say(f"Replies: {self.out / LOG_NAME}\nScores:  {self.out / 'run.json'}")
        again = [self.model.name, "--adapter", f"{adapter.name}={adapter.path}"]
        if self.model.weights != load_model(self.model.name).weights:
            again += ["--weights", self.model.weights]
        say(f"To serve the adapter: python -m serve {shlex.join(again)}")
        return results

    def _build(self) -> tuple[Training, RowFile]:
        say("\n[1/3] Data")
        default_size = SMALL_IMAGE_SIZE if self.model.name == "smolvlm" else None
        data = self.out / "data"
        manifest = build(
            self.spec,
            root=self.root,
            out=data,
            seed=self.seed,
            image_size=default_size if self.image_size is None else self.image_size,
            episodes=self.episodes,
            crop=self.crop,
            skip_unreadable=self.skip_unreadable,
        )
        size = manifest["options"]["image_size"]
        for split, count in manifest["counts"].items():
            if not count["episodes"]:
                cause = (
                    "That split has too few images or groups; see the warnings above."
                    if count["subcategories"]
                    else f"It needs a category with `split: {split}`, or with a share to train on: `split: 0.7`."
                )
                raise DataError(f"{self.spec}: gives no {split} episodes. {cause}")
        return Training(self.model.for_image_size(size), data / "train.jsonl", self.out), load_rows(data / "test.jsonl")

    def _train(self, training: Training, rows: RowFile) -> Adapter:
        say("\n[2/3] Training")
        if training.adapter.exists():
            say(f"Skipped: {training.adapter} is trained on these rows already.")
        else:
            if training.model.swift["model_kwargs"].get(SMOLVLM_SIZE) == SMALL_IMAGE_SIZE and not has_gpu():
                seconds = 2 * START_SECONDS + training.steps * STEP_SECONDS + 2 * len(rows.questions) * ROW_SECONDS
                seconds += 0 if TRAIN.is_built else INSTALL_SECONDS
                say(f"Training and scoring take about {seconds / 60:,.0f} minutes on 2 cores.")
            training.run()
        return Adapter(ADAPTER_NAME, training.adapter)

    def _score(self, adapter: Adapter, rows: RowFile) -> list[Result]:
        say("\n[3/3] Serving and scoring")
        command = serving_command(self.model, [adapter], claim_port(), self.engine)
        # The port changes from run to run, so these name the weights instead of the server's address.
        base = json.dumps([command.engine, self.model.weights, adapter.model_kwargs, SELF_HOSTED_SETTINGS])
        subjects = [Subject(self.model.weights, base), Subject(adapter.name, f"{base} {adapter.digest}")]
        with open_log(self.out) as log:
            if any(unanswered(log, subject, rows) for subject in subjects):
                with serving(command, self.out / "server.log"):
                    asyncio.run(ask_all(resolve_endpoint(command.url), subjects, [rows], log))
            else:
                say(f"Skipped: every answer is in {log.path} already.")
            return [logged_result(log, subject, rows) for subject in subjects]

    def _record(self, adapter: Adapter, results: list[Result]) -> None:
        record = {
            "format": RUN_FORMAT,
            "spec": self.spec,
            "model": self.model.name,
            "weights": self.model.weights,
            "adapter": str(adapter.path.relative_to(self.out)),
            "results": [result.as_json() for result in results],
            "blind_baselines": {name: vars(scores) for name, scores in results[0].baselines.items()},
        }
        (self.out / "run.json").write_text(f"{json.dumps(record, indent=2)}\n")
