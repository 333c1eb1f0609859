"""A training run's folder. It holds one run, and says which in training.json."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from data_prep import DataError
from engines.terminal import waiting

TRAINING_FORMAT = 1
FIRST_NODE_SECONDS = 1800


@dataclass(frozen=True)
class RunFolder:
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
    def _marker(self) -> Path:
        return self.path / "training.json"

    def log(self, node: int) -> Path:
        return self.path / (f"swift-node{node}.log" if node else "swift.log")

    def refuse_foreign_files(self) -> None:
        ours = (self.adapter, self.checkpoints, self.config, self.rows, self.log(0))
        if not self._marker.exists() and (taken := [path for path in ours if path.exists()]):
            raise DataError(f"{taken[0]}: is not from `ccicl train`, and would be overwritten; choose another --out")

    def refuse_other_run(self, identity: Mapping[str, Any]) -> None:
        """A run that never reached a checkpoint has nothing to lose, and gives way."""
        stored = self._stored().get("identity")
        if stored in (None, identity) or not (self.adapter.exists() or any(self.checkpoints.glob("checkpoint-*"))):
            return
        differences = sorted(key for key in {*stored, *identity} if stored.get(key) != identity.get(key))
        raise DataError(
            f"{self.path}: holds a run that differs from this one in: {', '.join(differences)}. "
            "Choose another --out, or delete that folder."
        )

    def locked(self, node: int) -> AbstractContextManager[None]:
        return locked(self.path / f".node{node}.lock")

    def write(self, identity: Mapping[str, Any], config: str, rows: bytes) -> None:
        marker = {"format": TRAINING_FORMAT, "identity": identity}
        # First, so that a kill leaves no file that looks foreign; and last, as other nodes wait for it.
        _replace(self._marker, json.dumps(marker, indent=2).encode())
        _replace(self.rows, rows)
        _replace(self.config, config.encode())
        _replace(self._marker, json.dumps({**marker, "written": True}, indent=2).encode())

    def wait_for_first_node(self, identity: Mapping[str, Any]) -> None:
        deadline = time.monotonic() + FIRST_NODE_SECONDS
        with waiting(f"Waiting for node 0 to write {self.config}. All nodes must share that folder."):
            while not ((stored := self._stored()).get("written") and stored["identity"] == identity):
                if time.monotonic() > deadline:
                    raise DataError(f"{self.path}: node 0 has not written this run here. Is the folder shared?")
                time.sleep(1)

    def _stored(self) -> dict[str, Any]:
        if not self._marker.exists():
            return {}
        try:
            stored = dict(json.loads(self._marker.read_bytes()))
            if stored["format"] != TRAINING_FORMAT:
                raise DataError(f"{self._marker}: this release reads format {TRAINING_FORMAT} only; upgrade ccicl")
            return {**stored, "identity": dict(stored["identity"])}
        except (ValueError, LookupError, TypeError) as error:
            raise DataError(f"{self._marker}: is not from `ccicl train`; choose another --out") from error


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Keeps other runs out of the file's folder."""
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(file, blocking=False):
            yield
    except Timeout as error:
        raise DataError(f"{file.parent}: another run is using it; wait, or choose another --out") from error


def _replace(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
