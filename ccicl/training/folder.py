"""A training run's folder. It holds one run, and says which in training.json."""

import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from ccicl_core.errors import DataError
from ccicl_core.files import locked, write_whole
from ccicl_core.formats import Frozen, known_format, read_json
from ccicl_core.terminal import waiting

TRAINING_FORMAT = 1
FIRST_NODE_SECONDS = 1800


class _TrainingRecord(Frozen):
    format: Annotated[int, known_format(TRAINING_FORMAT)] = TRAINING_FORMAT
    identity: dict[str, Any]  # the rows and settings that decide the result
    written: bool = False  # whether the rows and the config are there


@dataclass(frozen=True)
class TrainingFolder:
    path: Path

    @property
    def adapter(self) -> Path:
        """It exists only once training has finished."""
        return self.path / "adapter"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def config(self) -> Path:
        return self.path / "swift.yaml"

    @property
    def rows(self) -> Path:
        return self.path / "rows.jsonl"

    @property
    def _record_file(self) -> Path:
        return self.path / "training.json"

    def log(self, node: int) -> Path:
        return self.path / (f"swift-node{node}.log" if node else "swift.log")

    def refuse_foreign_files(self) -> None:
        ours = (self.adapter, self.checkpoints, self.config, self.rows, self.log(0))
        if not self._record_file.exists() and (taken := [path for path in ours if path.exists()]):
            raise DataError(f"{taken[0]}: is not from `ccicl train`, and would be overwritten; choose another --out")

    def refuse_other_run(self, identity: Mapping[str, Any]) -> None:
        """A run that never reached a checkpoint has nothing to lose, and gives way."""
        stored = record.identity if (record := self._record()) else None
        if (
            stored is None
            or stored == identity
            or not (self.adapter.exists() or any(self.checkpoints.glob("checkpoint-*")))
        ):
            return
        differences = sorted(key for key in {*stored, *identity} if stored.get(key) != identity.get(key))
        raise DataError(
            f"{self.path}: holds a run that differs from this one in: {', '.join(differences)}. "
            "Choose another --out, or delete that folder."
        )

    def locked(self, node: int) -> AbstractContextManager[None]:
        return locked(self.path / f".node{node}.lock")

    def write(self, identity: Mapping[str, Any], config: str, rows: bytes) -> None:
        def record(*, written: bool) -> bytes:
            return _TrainingRecord(identity=dict(identity), written=written).model_dump_json(indent=2).encode()

        # First, so that a kill leaves no file that looks foreign; and last, as other nodes wait for it.
        write_whole(self._record_file, record(written=False))
        write_whole(self.rows, rows)
        write_whole(self.config, config.encode())
        write_whole(self._record_file, record(written=True))

    def wait_for_first_node(self, identity: Mapping[str, Any]) -> None:
        deadline = time.monotonic() + FIRST_NODE_SECONDS
        with waiting(f"Waiting for node 0 to write {self.config}. All nodes must share that folder."):
            while not ((record := self._record()) and record.written and record.identity == identity):
                if time.monotonic() > deadline:
                    raise DataError(f"{self.path}: node 0 has not written this run here. Is the folder shared?")
                time.sleep(1)

    def _record(self) -> _TrainingRecord | None:
        if not self._record_file.exists():
            return None
        return read_json(self._record_file, _TrainingRecord, "is not from `ccicl train`", "Choose another --out.")
