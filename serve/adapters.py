"""A LoRA adapter's name and files."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ccicl_core.cache import file_hash
from ccicl_core.engines.adapter_record import AdapterRecord, read_record
from ccicl_core.errors import EngineError

CONFIG = "adapter_config.json"
WEIGHTS = "adapter_model.safetensors"


@dataclass(frozen=True)
class Adapter:
    name: str
    path: Path

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w-]*", self.name):
            raise EngineError(f"'{self.name}' cannot name an adapter; use letters, digits, - and _")
        if not self.path.is_dir():
            raise EngineError(f"{self.path}: no such folder")
        if missing := [name for name in (CONFIG, WEIGHTS) if not (self.path / name).is_file()]:
            below = sorted(str(path.parent) for depth in ("*", "*/*") for path in self.path.glob(f"{depth}/{CONFIG}"))
            hint = "".join(f"\n  {path}" for path in below)
            raise EngineError(f"{self.path}: not an adapter, as it has no {missing[0]}{hint and '. These are:'}{hint}")
        check_path(self.path)

    @classmethod
    def parse(cls, text: str) -> "Adapter":
        name, _, path = text.partition("=")
        if not path:
            raise EngineError(f"--adapter {text}: write it as NAME=PATH, for example mct={text}")
        return cls(name, Path(path).expanduser())

    @property
    def argument(self) -> str:
        # The real path, since vLLM reports it and eval_client tells one adapter from the next by it.
        return f"{self.name}={self.path.resolve()}"

    @cached_property
    def config(self) -> dict[str, Any]:
        return _read_object(self.path / CONFIG)

    @cached_property
    def swift_args(self) -> dict[str, Any]:
        """As swift recorded them in training; empty for an adapter from elsewhere."""
        return _read_object(path) if (path := self.path / "args.json").exists() else {}

    @cached_property
    def record(self) -> AdapterRecord | None:
        return read_record(self.path)

    @property
    def digest(self) -> str:
        return file_hash(self.path / WEIGHTS)[:12]


def check_path(path: Path) -> None:
    if re.search("[=,]", str(path)):
        raise EngineError(f"{path}: not every engine can take an adapter's path with = or , in it")


def _read_object(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise EngineError(f"{path}: not JSON: {error}") from error
    if not isinstance(content, dict):
        raise EngineError(f"{path}: expected keys and values")
    return content
