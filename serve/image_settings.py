"""Serves images as the adapters saw them in training. vLLM reads none of swift's settings by itself."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ccicl_core.engines.models import Model
from ccicl_core.errors import EngineError
from serve.adapters import Adapter

_VLLM_HAS = ("min_pixels", "max_pixels")
_UNRELATED = ("vision_cache", "video_", "fps")  # Rows hold frames as plain images.


def as_trained(model: Model, adapters: Sequence[Adapter]) -> Model:
    """The model, with the `model_kwargs` that the adapters were trained with."""
    each = [model.swift["model_kwargs"] | _image_settings(adapter) for adapter in adapters]
    for adapter, settings in zip(adapters, each, strict=True):
        if settings != each[0]:
            raise EngineError(
                f"{adapters[0].path} was trained with {each[0]} and {adapter.path} with {settings}; serve them apart"
            )
    return replace(model, swift={**model.swift, "model_kwargs": each[0]}) if each else model


def _image_settings(adapter: Adapter) -> dict[str, Any]:
    settings = adapter.swift_args.get("model_kwargs") or {}
    if not isinstance(settings, dict):
        raise EngineError(f"{adapter.path / 'args.json'}: model_kwargs is not keys and values")
    # swift makes upper-case environment variables of them, so their case is free.
    return {key.lower(): value for key, value in settings.items() if not key.lower().startswith(_UNRELATED)}


def processor_settings(shipped: Model, trained: Model) -> dict[str, Any]:
    """vLLM's mm-processor-kwargs."""
    before, key = shipped.swift["model_kwargs"], shipped.card.size_setting
    changes = {name: value for name, value in trained.swift["model_kwargs"].items() if before.get(name) != value}
    if unknown := sorted(changes.keys() - {*_VLLM_HAS, key}):
        raise EngineError(
            f"the adapters were trained with {unknown[0]} in model_kwargs, which vLLM has no setting for. "
            "Serve them with --engine swift."
        )
    if key is not None and key in changes:
        edge = {"longest_edge": int(changes[key])}
        tokens = (edge["longest_edge"] // shipped.card.cell_pixels) ** 2
        changes = {"size": edge, "max_image_size": edge, "image_seq_len": tokens}
    return {**shipped.serving.get("mm-processor-kwargs", {}), **changes}


def for_vllm(shipped: Model, trained: Model) -> tuple[list[str], dict[str, str]]:
    """The flags and the environment variables for the settings that differ from the shipped config's."""
    processor, before = processor_settings(shipped, trained), shipped.serving.get("mm-processor-kwargs", {})
    flags = ["--mm-processor-kwargs", json.dumps(processor)] if processor != before else []
    if "image_seq_len" not in processor:
        return flags, {}
    folders = [str(Path(__file__).resolve().with_name("vllm_plugins")), os.environ.get("PYTHONPATH")]
    flags += ["--worker-extension-cls", "ccicl_smolvlm.AnyImageSize"]
    return flags, {"PYTHONPATH": os.pathsep.join(filter(None, folders))}
