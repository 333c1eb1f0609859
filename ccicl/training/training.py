"""Runs `swift sft` on built data, resumes it after a kill, and leaves the adapter with a record of its making."""

import hashlib
import json
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from itertools import chain, groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any

import yaml

from ccicl.training.checkpoints import Checkpoint, last_logged_step, last_wiring_count, newest_checkpoint
from ccicl.training.folder import TrainingFolder
from ccicl.training.ranks import Ranks
from ccicl.training.rows import TokenCount, TrainingRows
from ccicl.training.swift_config import SwiftConfig, fit
from ccicl_core.engines.adapter_record import RECORD, AdapterRecord, BaseRecord
from ccicl_core.engines.models import Model
from ccicl_core.engines.nvidia import has_gpu
from ccicl_core.engines.process import Process, running
from ccicl_core.engines.weights import fingerprint, read_shape
from ccicl_core.errors import EngineError
from ccicl_core.terminal import progress, say
from serve.limits import limits_of_data, widest


def _settings(model: Model) -> dict[str, Any]:
    """Those that decide the result. The shipped configs' defaults are among them, and the plugins' paths are not."""
    return {key: value for key, value in model.swift.items() if key != "external_plugins"}


def run_name(model: Model, rows: TrainingRows) -> str:
    """Other rows or settings give another name, so no adapter is overwritten and no stale one is reused."""
    return f"{model.name}-{_digest([_settings(model), rows.content])[:8]}"


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Training:
    model: Model
    rows: TrainingRows
    folder: TrainingFolder
    ranks: Ranks = field(default_factory=Ranks)
    max_length: int | None = None
    cache_gb: float | None = None

    @cached_property
    def _identity(self) -> dict[str, Any]:
        """All that must be the same for a checkpoint or an adapter to be this run's."""
        weights = Path(self.model.weights)
        return {
            **_settings(self.model),
            **({"model": str(weights.resolve()), "weights": fingerprint(weights)} if weights.is_dir() else {}),
            "rows": _digest(self.rows.content),
            "ranks": self.ranks.count,
            "deepspeed": self.ranks.deepspeed,
        }

    def is_finished(self) -> bool:
        self.folder.refuse_other_run(self._identity)
        return self.folder.adapter.exists()

    @cached_property
    def _count(self) -> TokenCount:
        return self.rows.count(self.model, self.ranks.environment)

    @cached_property
    def fitted(self) -> SwiftConfig:
        """Refuses rows that cannot be trained on. It writes nothing, and touches no GPU."""
        tokens, shape = self._count.tokens, read_shape(self._count.folder)
        fitted = fit(
            self.model, self.rows, tokens, shape, self.ranks, max_length=self.max_length, cache_gb=self.cache_gb
        )
        say("\n".join(fitted.notes))
        return fitted

    @property
    def config(self) -> str:
        paths = {"dataset": self.folder.rows, "output_dir": self.folder.checkpoints}
        paths |= {"model": weights} if (weights := Path(self.model.weights)).is_dir() else {}
        settings = self.fitted.settings | {key: str(path.resolve()) for key, path in paths.items()}
        ranks = f"NPROC_PER_NODE={self.ranks.count} " if self.ranks.uses_torchrun else ""
        if ranks and has_gpu():  # swift wants as many GPUs as ranks.
            ranks += f"CUDA_VISIBLE_DEVICES={','.join(map(str, range(self.ranks.count)))} "
        again = shlex.join(
            [str(self.ranks.environment.executable), "sft", "--config", str(self.folder.config.resolve())]
        )
        header = ["Written by ccicl. Plain swift repeats the run, into a new folder under output_dir:", ranks + again]
        comment = "".join(f"# {line}\n" for text in header for line in text.splitlines())
        return comment + yaml.safe_dump(settings, sort_keys=False)

    def run(self) -> None:
        self.ranks.check_hardware()
        _ = self.rows.for_swift  # It refuses missing images.
        self.ranks.workload(self.model).check()
        config, record, is_first = self.config, self._record(), self.ranks.node_rank == 0
        with self.folder.locked(self.ranks.node_rank):
            if self.is_finished():
                return
            if is_first:
                self.folder.write(self._identity, config, self.rows.for_swift)
            else:
                self.folder.wait_for_first_node(self._identity)
            checkpoint = self._newest()
            if not (checkpoint and checkpoint.is_last):
                self._swift(checkpoint)
            if is_first:
                self._finish(record)

    def _newest(self) -> Checkpoint | None:
        return newest_checkpoint(self.folder.checkpoints, self.ranks.count)

    def _swift(self, checkpoint: Checkpoint | None) -> None:
        # These are flags, so that swift.yaml by itself starts afresh and overwrites nothing.
        command = [*self.ranks.environment.starter(), "sft", "--config", self.folder.config, "--add_version", "false"]
        command += ["--resume_from_checkpoint", checkpoint.path] if checkpoint else []
        done, log = checkpoint.step if checkpoint else 0, self.folder.log(self.ranks.node_rank)
        if self.ranks.node_rank == 0:
            (self.folder.checkpoints / "logging.jsonl").unlink(missing_ok=True)  # It may be ahead of the checkpoint.
        if checkpoint:
            say(f"Resuming after step {done:,} of {self.fitted.steps:,}.")
        say(f"Running swift sft --config {self.folder.config}; its log is {log}")
        with running("swift sft", command, log, self.ranks.variables()) as swift:
            for (counted, total), counts in groupby(self._counts(swift, done), itemgetter(0, 2)):
                with progress(counted, total) as advance:
                    for before, now in pairwise(chain([0], map(itemgetter(1), counts))):
                        advance(now - before)
            if status := swift.wait():
                raise swift.failure(f"stopped with status {status}")

    def _counts(self, swift: Process, first_step: int) -> Iterator[tuple[str, int, int]]:
        """Each second while swift runs: what is counted, how many are done, and how many there are."""
        while swift.wait(1) is None:
            step = max(first_step, last_logged_step(self.folder.checkpoints))
            yield (not step and last_wiring_count(swift.log)) or ("Steps trained", step, self.fitted.steps)

    def _record(self) -> AdapterRecord:
        """Made before swift starts, as the data may be rebuilt or moved while it runs."""
        files = [path for path in (self.rows.file, self.rows.file.with_name("test.jsonl")) if path.exists()]
        return AdapterRecord(
            base=BaseRecord(model=self.model.name, weights=self._identity["model"], fingerprint=None),
            data=self.rows.describe(self._count),
            limits=widest(limits_of_data(self.model, path) for path in files),
            ranks=self.ranks.count,
            total_batch=self.fitted.batch.total,
            steps=self.fitted.steps,
            versions={"ccicl": version("ccicl"), **self._count.versions},
        )

    def _finish(self, record: AdapterRecord) -> None:
        checkpoint = self._newest()
        if not (checkpoint and checkpoint.is_last):
            raise EngineError(f"swift left no last checkpoint in {self.folder.checkpoints}; see {self.folder.log(0)}")
        base = record.base.model_copy(update={"fingerprint": fingerprint(self._count.folder)})  # downloaded by now
        record = record.model_copy(update={"base": base, "steps": checkpoint.step})
        (checkpoint.path / RECORD).write_text(f"{record.model_dump_json(indent=2)}\n")
        checkpoint.path.rename(self.folder.adapter)
        for earlier in self.folder.checkpoints.glob("checkpoint-*"):
            shutil.rmtree(earlier)
