"""Serves images as the adapters saw them in training. vLLM reads none of swift's settings by itself."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from engines.errors import EngineError
from engines.models import PIXELS_PER_TOKEN, SMOLVLM_SIZE, Model
from serve.adapters import Adapter


def trained_settings(model: Model, adapters: Sequence[Adapter]) -> dict[str, Any]:
    """The config's `model_kwargs`, with the values that the adapters were trained with."""
    defaults = model.swift["model_kwargs"]
    each = [{key: adapter.model_kwargs.get(key, value) for key, value in defaults.items()} for adapter in adapters]
    for adapter, settings in zip(adapters, each, strict=True):
        if settings != each[0]:
            raise EngineError(
                f"{adapters[0].path} was trained with {each[0]} and {adapter.path} with {settings}; serve them apart"
            )
    return each[0] if each else defaults


def for_vllm(settings: Mapping[str, Any]) -> tuple[list[str], dict[str, str]]:
    """The flags and the environment variables that give vLLM these settings."""
    if SMOLVLM_SIZE not in settings:
        return ["--mm-processor-kwargs", json.dumps(settings)], {}
    size = int(settings[SMOLVLM_SIZE])
    processor = {
        "do_image_splitting": False,
        "size": {"longest_edge": size},
        "max_image_size": {"longest_edge": size},
        "image_seq_len": (size // PIXELS_PER_TOKEN) ** 2,
    }
    flags = ["--mm-processor-kwargs", json.dumps(processor), "--worker-extension-cls", "ccicl_smolvlm.AnyImageSize"]
    folders = [str(Path(__file__).resolve().with_name("vllm_plugins")), os.environ.get("PYTHONPATH")]
    return flags, {"PYTHONPATH": os.pathsep.join(filter(None, folders))}
