"""A model's settings for swift and vLLM, from its name here, a Hub name, a folder or a user's model file.

A listed model is serve/NAME.yaml, cards/NAME.yaml in this folder, and swift_configs/RECIPE_NAME.yaml for each recipe.
"""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import PositiveInt, ValidationError

from ccicl_core.commands import PACKAGES
from ccicl_core.consent import code_in, confirm_code
from ccicl_core.engines.flag_values import MODEL_NAMES
from ccicl_core.engines.other_families import describe, kept
from ccicl_core.engines.scripts import PLUGINS as PLUGINS
from ccicl_core.engines.weights import code_of, find_folder, gigabytes_of, hub_name, read_config
from ccicl_core.errors import EngineError
from ccicl_core.formats import Strict, in_plain_words, known_format

CARDS = Path(__file__).resolve().with_name("cards")
MODEL_FILE_FORMAT = 1
S = TypeVar("S", bound=Strict)


class Card(Strict):
    """What ccicl must know of a model, and neither engine's config has a place for."""

    cell_pixels: PositiveInt  # An image is cut into squares with this side,
    cell_tokens: PositiveInt  # and each takes this many tokens.
    gigabytes: float = 0  # of the listed weights
    family: dict[str, list[str | int]] = {}  # the values that config.json has in weights of its family
    answer_logits: bool = False  # whether its forward() takes logits_to_keep
    vision_cache: bool = False  # whether a test has shown equal losses with the cache
    trains_like: str | None = None  # another model, whose swift config it shares
    size_setting: str | None = None  # the key in model_kwargs, if it scales every image to one size

    def takes(self, config: dict[str, Any]) -> bool:
        return all(_plain(config.get(key)) in map(_plain, values) for key, values in self.family.items())


class ModelFile(Strict):
    """A user's own model. Its paths start at the file's folder."""

    format: Annotated[int, known_format(MODEL_FILE_FORMAT)] = MODEL_FILE_FORMAT
    weights: str
    like: str | None = None  # a listed model, whose settings it starts from
    swift: dict[str, Any] = {}
    vllm: dict[str, Any] = {}
    engine: Literal["swift"] | None = None  # if vLLM cannot serve it


@dataclass(frozen=True)
class Model:
    name: str
    weights: str  # a Hub name or a folder
    card: Card
    swift: dict[str, Any]  # the training config, usable from any working directory
    serving_file: Path
    serving: dict[str, Any]
    typed: tuple[str, str | None] | None = None  # the name and weights for load_model, unless it is listed as it is

    @property
    def gigabytes(self) -> float:
        """Of its weights, in 16 bits."""
        return gigabytes_of(find_folder(self.weights)) or self.card.gigabytes

    @property
    def has_vllm(self) -> bool:
        """Otherwise its serving config is for `swift deploy`."""
        return "infer_backend" not in self.serving

    @property
    def layers(self) -> str:
        """The module that holds the language model's layers: what `target_regex` has before their number."""
        return re.split(r"\\\.(?:\\d|\()", self.swift["target_regex"])[0].removeprefix("^").replace("\\.", ".")

    @property
    def image_size(self) -> int | None:
        """The one size that it scales every image to, if it does."""
        return int(self.swift["model_kwargs"][key]) if (key := self.card.size_setting) else None

    def for_image_size(self, size: int | None) -> "Model":
        """Such a model sees best at its own size, and is quicker at a smaller `size` that a user has chosen."""
        if (key := self.card.size_setting) is None or size is None:
            return self
        settings, step = self.swift["model_kwargs"], self.card.cell_pixels
        fitting = min(settings[key], math.ceil(size / step) * step)
        return replace(self, swift={**self.swift, "model_kwargs": {**settings, key: fitting}})


def is_model_file(text: str) -> bool:
    return Path(text).suffix.lower() in (".yaml", ".yml")


def short_title(text: str) -> str:
    return Path(text).stem if is_model_file(text) else Path(hub_name(text) or text).absolute().name


def load_model(name: str, weights: str | None = None, recipe: str = "mct") -> Model:
    """`weights` stands in for the ones that `name` gives: a local copy, or another size of the same family."""
    if name in MODEL_NAMES:
        model = _listed(name, recipe)
        if weights in (None, "", model.weights):
            return model
        return replace(_own(ModelFile(weights=weights, like=name), recipe), typed=(name, weights))
    if is_model_file(name):
        file = _model_file(Path(name).expanduser())
    elif "/" in name or Path(name).is_dir():
        file = ModelFile(weights=name)
    else:
        known = ", ".join(MODEL_NAMES)
        raise EngineError(f"no model '{name}'; choose from {known}, or give a Hub name, a folder or a model file")
    model = _own(file.model_copy(update={"weights": weights or file.weights}), recipe)
    return replace(model, name=re.sub(r"\W+", "-", short_title(name)).strip("-").lower(), typed=(name, weights))


def _listed(name: str, recipe: str) -> Model:
    card, serving_file = _validated(CARDS / f"{name}.yaml", Card), PACKAGES / "serve" / f"{name}.yaml"
    serving = _read(serving_file, "model")
    swift_file = PACKAGES / "swift_configs" / f"{recipe}_{card.trains_like or name}.yaml"
    swift = _read(swift_file, "model_type", "template", "torch_dtype", "max_length", "target_regex", "external_plugins")
    swift["model"] = serving["model"]
    swift.setdefault("model_kwargs", {})
    swift["external_plugins"] = [str(PACKAGES / plugin) for plugin in swift["external_plugins"]]
    return Model(name, swift["model"], card, swift, serving_file, serving)


def _own(file: ModelFile, recipe: str) -> Model:
    weights = file.weights
    if (weights.startswith(("/", ".", "~")) or Path(weights).is_dir()) and not Path(weights, "config.json").is_file():
        raise EngineError(f"{weights}: not a model's folder, as it has no config.json")
    config = read_config(find_folder(weights, download=True))
    confirm_code(weights, code_of(weights))
    family = _family_of(weights, config)
    if like := file.like or ("model_type" not in file.swift and family):
        model = _listed(like, recipe)
        if "model_type" not in file.swift:
            _refuse_other_family(model, weights, config, family)
    else:
        model = _of_another_family(file, recipe)
    swift = {**model.swift, **file.swift, "model": weights}
    swift["model_kwargs"] = model.swift["model_kwargs"] | file.swift.get("model_kwargs", {})
    swift["external_plugins"] = [*model.swift["external_plugins"], *file.swift.get("external_plugins", [])]
    serving = {"infer_backend": "transformers"} if file.engine and model.has_vllm else model.serving | file.vllm
    is_as_listed = like and serving == model.serving
    serving_file = model.serving_file if is_as_listed else kept(yaml.safe_dump(serving | {"model": weights}), ".yaml")
    return replace(model, weights=weights, swift=swift, serving=serving, serving_file=serving_file)


def _family_of(weights: str, config: dict[str, Any]) -> str | None:
    models = [_listed(name, "mct") for name in MODEL_NAMES]
    named = [model.name for model in models if model.weights == weights]
    return next(iter(named + [model.name for model in models if model.card.family and model.card.takes(config)]), None)


def _refuse_other_family(model: Model, weights: str, config: dict[str, Any], family: str | None) -> None:
    """The engines would put this model's template around such weights."""
    if family and _listed(family, "mct").swift["model_type"] != model.swift["model_type"]:
        raise EngineError(f"{weights}: is of the family of {family}, not of {model.name}")
    if config.get("model_type") and not model.card.takes(config):
        raise EngineError(
            f"{weights}: is a model of the type {config['model_type']}, and not of the family of {model.name}. "
            f"Give it in the place of {model.name}, and its settings are worked out from its files."
        )


def _of_another_family(file: ModelFile, recipe: str) -> Model:
    if recipe != "mct":
        raise EngineError(f"{file.weights}: the recipe {recipe} is for the listed families only; use mct")
    if hub_name(file.weights) and not find_folder(file.weights):
        raise EngineError(
            f"{file.weights}: no such folder, and the Hub gave no config.json; a gated one needs HF_TOKEN"
        )
    family, papers = describe(file.weights, file.swift), _listed("qwen25", recipe)
    return replace(papers, card=Card(**family.card), swift=papers.swift | family.swift, serving=family.serving())


def _model_file(path: Path) -> ModelFile:
    file = _validated(path, ModelFile)
    confirm_code(path, list(code_in([file.swift, file.vllm])))
    if file.like and file.like not in MODEL_NAMES:
        raise EngineError(f"{path}: like: no model '{file.like}'; choose from {', '.join(MODEL_NAMES)}")

    def beside(name: str) -> Path:
        return (path.parent / Path(name).expanduser()).resolve()

    def existing(name: object) -> str:
        if not beside(str(name)).is_file():
            raise EngineError(f"{path}: names {name}, and there is no such file")
        return str(beside(str(name)))

    swift, vllm = dict(file.swift), {key.replace("_", "-"): value for key, value in file.vllm.items()}
    if not isinstance(swift.get("model_kwargs", {}), dict) or not isinstance(swift.get("external_plugins", []), list):
        raise EngineError(f"{path}: swift: model_kwargs takes keys and values, and external_plugins a list")
    swift |= {key: list(map(existing, swift[key])) for key in swift.keys() & {"external_plugins"}}
    vllm |= {key: existing(vllm[key]) for key in vllm.keys() & {"chat-template"}}
    is_folder = beside(file.weights).is_dir() or file.weights.startswith((".", "~"))
    weights = str(beside(file.weights)) if is_folder else file.weights
    return file.model_copy(update={"weights": weights, "swift": swift, "vllm": vllm})


def _plain(value: object) -> str:
    return re.sub(r"[\W_]", "", str(value)).lower()


def _validated(path: Path, kind: type[S]) -> S:
    try:
        return kind.model_validate(_read(path))
    except ValidationError as error:
        raise EngineError(f"{path}: {in_plain_words(error)[0]}") from error


def _read(path: Path, *needed: str) -> dict[str, Any]:
    try:
        content = dict(yaml.safe_load(path.read_bytes()))
    except OSError as error:
        raise EngineError(f"{path}: {error.strerror}") from error
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise EngineError(f"{path}: not YAML keys and values: {error}") from error
    if missing := [key for key in needed if key not in content]:
        raise EngineError(f"{path}: lacks {', '.join(missing)}")
    return content
