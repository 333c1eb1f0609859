"""Runs `swift sft` on built data, and leaves the adapter at a path that follows from the data and the settings."""

import hashlib
import json
import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from engines.environments import TRAIN
from engines.models import Model
from engines.process import running
from eval_client.terminal import progress, say


@dataclass(frozen=True)
class Training:
    model: Model
    rows: Path
    out: Path

    @cached_property
    def folder(self) -> Path:
        """Other rows or settings give another folder, so no adapter is overwritten and no stale one is reused."""
        settings = {key: value for key, value in self.model.swift.items() if key != "external_plugins"}
        rows = [json.loads(line) for line in self.rows.read_bytes().splitlines()]
        # Media are named after their content, so it does not matter how their folder was spelt.
        content = [(row["messages"], [Path(image).name for image in row["images"]]) for row in rows]
        digest = hashlib.sha256(json.dumps([settings, content], sort_keys=True).encode()).hexdigest()
        return self.out / f"{self.model.name}-{digest[:8]}"

    @property
    def adapter(self) -> Path:
        """It exists only once training has finished."""
        return self.folder / "adapter"

    @cached_property
    def steps(self) -> int:
        """Optimiser steps, on one device."""
        settings = self.model.swift
        batch: int = settings["per_device_train_batch_size"] * settings["gradient_accumulation_steps"]
        epochs: float = settings["num_train_epochs"]
        return math.ceil(math.ceil(len(self.rows.read_bytes().splitlines()) / batch) * epochs)

    def run(self) -> None:
        folder = self.folder
        folder.mkdir(parents=True, exist_ok=True)
        settings: dict[str, Any] = {
            **self.model.swift,
            "dataset": str(self.rows),
            "output_dir": str(folder),
            "add_version": False,
        }
        config, history = folder / "swift.yaml", folder / "logging.jsonl"
        config.write_text(yaml.safe_dump(settings, sort_keys=False))
        history.unlink(missing_ok=True)  # of a run that was stopped

        command = [str(TRAIN.build()), "sft", "--config", str(config)]
        say(f"Running swift sft --config {config}; its log is {folder / 'swift.log'}")
        done = 0
        with running("swift sft", command, folder / "swift.log") as swift, progress("steps", self.steps) as advance:
            status = None
            while status is None:
                status = swift.wait(1)
                step = _last_step(history)
                advance(step - done)
                done = step
            checkpoint = folder / f"checkpoint-{done}"
            if status or not checkpoint.is_dir():
                raise swift.failure(f"stopped with status {status}")
        checkpoint.rename(self.adapter)


def _last_step(history: Path) -> int:
    step = 0
    for line in history.read_bytes().splitlines() if history.exists() else []:
        with suppress(ValueError, KeyError):  # a line that swift is still writing, or its closing summary
            step = int(json.loads(line)["global_step/max_steps"].partition("/")[0])
    return step
