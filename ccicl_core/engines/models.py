"""A model is serve/NAME.yaml, cards/NAME.yaml in this folder, and swift_configs/RECIPE_NAME.yaml for each recipe."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml
from pydantic import PositiveInt, ValidationError

from ccicl_core.commands import PACKAGES
from ccicl_core.engines.flag_values import MODEL_NAMES
from ccicl_core.engines.weights import find_folder, read_config
from ccicl_core.errors import EngineError
from ccicl_core.formats import Strict, in_plain_words

CARDS = Path(__file__).resolve().with_name("cards")
PLUGINS = PACKAGES / "swift_configs" / "plugins"


class Card(Strict):
    """What ccicl must know of a model, and neither engine's config has a place for."""

    cell_pixels: PositiveInt  # An image is cut into squares with this side,
    cell_tokens: PositiveInt  # and each takes this many tokens.
    answer_logits: bool = False  # whether its forward() takes logits_to_keep
    vision_cache: bool = False  # whether a test has shown equal losses with the cache
    trains_like: str | None = None  # another model, whose swift config it shares
    size_setting: str | None = None  # the key in model_kwargs, if it scales every image to one size
    cpu_image_size: PositiveInt | None = None  # what `ccicl run` builds for it, if it is small enough for a CPU


@dataclass(frozen=True)
class Model:
    name: str
    weights: str  # a Hub name or a folder
    card: Card
    swift: dict[str, Any]  # the training config, usable from any working directory
    serving_file: Path
    serving: dict[str, Any]
    recipe: str = "mct"

    @property
    def has_vllm(self) -> bool:
        """Otherwise its serving config is for `swift deploy`."""
        return "infer_backend" not in self.serving

    @property
    def layers(self) -> str:
        """The module that holds the language model's layers: what `target_regex` has before their number."""
        return re.split(r"\\\.(?:\\d|\()", self.swift["target_regex"])[0].removeprefix("^").replace("\\.", ".")

    def for_image_size(self, size: int) -> "Model":
        """For a model that scales every image to one size. Scaling up costs time and shows it nothing more."""
        if (key := self.card.size_setting) is None:
            return self
        settings, step = self.swift["model_kwargs"], self.card.cell_pixels
        fitting = min(settings[key], math.ceil(size / step) * step)
        return replace(self, swift={**self.swift, "model_kwargs": {**settings, key: fitting}})


def load_model(name: str, weights: str | None = None, recipe: str = "mct") -> Model:
    """`weights` stands in for the ones that the configs name: a local copy, or another size of the same family."""
    if name not in MODEL_NAMES:
        raise EngineError(f"no model '{name}'; choose from {', '.join(MODEL_NAMES)}")
    if weights and weights.startswith(("/", ".", "~")) and not Path(weights, "config.json").is_file():
        raise EngineError(f"{weights}: not a model's folder, as it has no config.json")
    card_file, serving_file = CARDS / f"{name}.yaml", PACKAGES / "serve" / f"{name}.yaml"
    try:
        card = Card.model_validate(_read(card_file))
    except ValidationError as error:
        raise EngineError(f"{card_file}: {in_plain_words(error)[0]}") from error
    serving = _read(serving_file, "model")
    swift_file = PACKAGES / "swift_configs" / f"{recipe}_{card.trains_like or name}.yaml"
    swift = _read(swift_file, "model_type", "template", "torch_dtype", "max_length", "target_regex", "external_plugins")
    swift["model"] = weights or serving["model"]
    swift.setdefault("model_kwargs", {})
    swift["external_plugins"] = [str(PACKAGES / plugin) for plugin in swift["external_plugins"]]
    if weights:
        _refuse_other_family(name, swift)
    return Model(name, swift["model"], card, swift, serving_file, serving, recipe)


def _refuse_other_family(name: str, swift: dict[str, Any]) -> None:
    """vLLM would serve such weights with this model's template."""
    weights = swift["model"]
    kind = read_config(find_folder(weights)).get("model_type")
    for path in sorted((PACKAGES / "swift_configs").glob("mct_*.yaml")):
        other = _read(path, "model", "model_type")
        if other["model_type"] != swift["model_type"] and (kind == other["model_type"] or weights == other["model"]):
            raise EngineError(f"{weights}: is of the family of {path.stem.removeprefix('mct_')}, not of {name}")


def _read(path: Path, *needed: str) -> dict[str, Any]:
    try:
        content = dict(yaml.safe_load(path.read_bytes()))
    except OSError as error:
        raise EngineError(f"{path}: {error.strerror}; docs/development.md lists a model's files") from error
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise EngineError(f"{path}: not YAML keys and values: {error}") from error
    if missing := [key for key in needed if key not in content]:
        raise EngineError(f"{path}: lacks {', '.join(missing)}")
    return content
