"""LoRA adapters, checked before an engine spends minutes on starting."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engines.errors import EngineError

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
        if re.search("[=,]", str(self.path)):
            raise EngineError(f"{self.path}: the engines cannot take an adapter's path with = or , in it")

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

    @property
    def model_kwargs(self) -> dict[str, Any]:
        """As swift recorded them in training; empty for an adapter from elsewhere."""
        record = self.path / "args.json"
        try:
            return dict(json.loads(record.read_bytes()).get("model_kwargs") or {}) if record.exists() else {}
        except (ValueError, TypeError, AttributeError) as error:
            raise EngineError(f"{record}: not the record that swift writes: {error}") from error

    @property
    def digest(self) -> str:
        with (self.path / WEIGHTS).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:12]
