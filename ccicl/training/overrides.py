"""`--set KEY=VALUE`: changes to a swift config, refused if they would be ignored or could not be served."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from ccicl_core.engines.models import Model
from ccicl_core.errors import EngineError
from serve.checks import NOT_SERVED

_INSTEAD = {
    "model": "--weights",
    "dataset": "--data",
    "output_dir": "--out",
    "max_length": "--max-length",
    "deepspeed": "--deepspeed",
    "target_modules": "--set target_regex=..., which overrides it",
    "max_pixels": "--set 'model_kwargs={max_pixels: N}', which serving follows",
}
_UNSERVABLE = {*NOT_SERVED, "template", "model_type", "tuner_type", "train_type", "use_dora", "modules_to_save"}
# Resuming, and the promise that no row is dropped or cut, rest on these.
_FIXED = {
    *("strict", "truncation_strategy", "split_dataset_ratio", "dataloader_drop_last", "external_plugins"),
    *("add_version", "resume_from_checkpoint", "save_strategy", "save_total_limit", "save_only_model"),
}
KNOWN_SETTINGS = Path(__file__).with_name("swift_settings.txt").read_text().split()  # of the pinned release
_COUNTS = ("per_device_train_batch_size", "gradient_accumulation_steps", "max_steps", "save_steps", "lora_rank")


def parse_setting(text: str) -> tuple[str, Any]:
    key, _, written = text.partition("=")
    key = key.strip().replace("-", "_")
    if not key.isidentifier() or not written:
        raise EngineError(f"--set {text}: write it as KEY=VALUE, for example learning_rate=5e-5")
    if key in _INSTEAD:
        raise EngineError(f"--set {text}: use {_INSTEAD[key]}")
    if key in _UNSERVABLE:
        raise EngineError(f"--set {text}: the result could not be served as it was trained; for that, run plain swift")
    if key in _FIXED:
        raise EngineError(f"--set {text}: `ccicl train` relies on its own {key}; for another, run plain swift")
    if key not in KNOWN_SETTINGS:
        near = "".join(f"; did you mean {name}?" for name in get_close_matches(key, KNOWN_SETTINGS, 1))
        raise EngineError(f"--set {text}: swift has no such setting{near}")
    value: Any = written if key.endswith("_regex") else _value(written)
    kinds = (int,) if key in _COUNTS else (int, float) if key == "num_train_epochs" else None
    if kinds and not (type(value) in kinds and 0 < value < 1e9):
        raise EngineError(f"--set {text}: expected a number above 0")
    if key == "model_kwargs" and not isinstance(value, dict):
        raise EngineError(f"--set {text}: expected keys and values, such as '{{max_pixels: 200704}}'")
    return key, value


def _value(written: str) -> Any:
    """YAML gives the structure only: its own rules make False of `no`, 8 of `010`, and text of `1e-6`."""
    with suppress(yaml.YAMLError, RecursionError):
        node = yaml.compose(written, yaml.BaseLoader)
        if isinstance(node, yaml.CollectionNode) and written.lstrip().startswith(("{", "[")):
            return _typed(node)
    return _scalar(written)


def _typed(node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): _typed(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return list(map(_typed, node.value))
    return node.value if getattr(node, "style", None) else None if node.value == "null" else _scalar(node.value)


def _scalar(written: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(written)
    return {"true": True, "false": False}.get(written.strip().lower(), written)


def changed(model: Model, changes: Mapping[str, Any]) -> Model:
    # swift makes upper-case variables of model_kwargs, so keys that differ in case are one.
    model_kwargs = {str(key).lower(): value for key, value in changes.get("model_kwargs", {}).items()}
    return replace(model, swift={**model.swift, **changes, "model_kwargs": model.swift["model_kwargs"] | model_kwargs})
