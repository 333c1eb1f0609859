"""A model is a pair of files: swift_configs/mct_NAME.yaml and serve/NAME.yaml."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from engines.environments import PACKAGES
from engines.errors import EngineError

MODEL_NAMES = sorted(path.stem for path in (PACKAGES / "serve").glob("*.yaml"))
SMOLVLM_SIZE = "smolvlm_image_size"  # the key in its model_kwargs
PIXELS_PER_TOKEN = 64  # along one side of SmolVLM's image


@dataclass(frozen=True)
class Model:
    name: str
    weights: str  # a Hub name or a folder
    swift: dict[str, Any]  # the training config, usable from any working directory
    vllm_config: Path
    chat_template: Path

    def for_image_size(self, size: int) -> "Model":
        """SmolVLM scales every image to one size. Scaling up costs time and shows it nothing more."""
        native = self.swift["model_kwargs"].get(SMOLVLM_SIZE)
        if native is None:
            return self
        fitting = min(native, math.ceil(size / PIXELS_PER_TOKEN) * PIXELS_PER_TOKEN)
        return replace(self, swift={**self.swift, "model_kwargs": {SMOLVLM_SIZE: fitting}})


def load_model(name: str, weights: str | None = None) -> Model:
    """`weights` stands in for the ones that the configs name: a local copy, or another size of the same family."""
    if name not in MODEL_NAMES:
        raise EngineError(f"no model '{name}'; choose from {', '.join(MODEL_NAMES)}")
    if weights and weights.startswith(("/", ".", "~")) and not Path(weights, "config.json").is_file():
        raise EngineError(f"{weights}: not a model's folder, as it has no config.json")
    vllm_config = PACKAGES / "serve" / f"{name}.yaml"
    swift = yaml.safe_load((PACKAGES / "swift_configs" / f"mct_{name}.yaml").read_bytes())
    swift["model"] = weights or swift["model"]
    swift["external_plugins"] = [str(PACKAGES / plugin) for plugin in swift["external_plugins"]]
    chat_template = PACKAGES / yaml.safe_load(vllm_config.read_bytes())["chat-template"]
    return Model(name, swift["model"], swift, vllm_config, chat_template)
