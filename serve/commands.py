"""Chooses an engine, and writes the plain command that starts it."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from engines.environments import PACKAGES, SERVE, TRAIN, Environment, has_gpu, users_own
from engines.errors import EngineError
from engines.models import Model
from serve.adapters import Adapter
from serve.image_settings import for_vllm, trained_settings

Engine = Literal["auto", "vllm", "swift"]
HOST = "127.0.0.1"


@dataclass(frozen=True)
class Command:
    engine: str
    program: Path | Environment  # the user's own, or ours, which may not be installed yet
    arguments: list[str]
    port: int
    models: list[str]  # the names that it will serve
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}/v1"

    @property
    def words(self) -> list[str]:
        return [str(self.program if isinstance(self.program, Path) else self.program.executable), *self.arguments]

    def check_hardware(self) -> None:
        if self.program is SERVE and not has_gpu():
            raise EngineError("vLLM needs an NVIDIA GPU, or a CPU build of your own on PATH. Try --engine swift.")


def serving_command(model: Model, adapters: Sequence[Adapter], port: int, engine: Engine = "auto") -> Command:
    """With a GPU the engine is vLLM. Without one it is a vLLM that the user has installed, else `swift deploy`."""
    names = [model.weights, *(adapter.name for adapter in adapters)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise EngineError(f"the name '{repeated[0]}' is given twice")
    images = trained_settings(model, adapters)
    gpu, own_vllm = has_gpu(), users_own("vllm")
    if engine == "swift" or (engine == "auto" and not gpu and not own_vllm):
        return Command("swift deploy", TRAIN, _swift_arguments(model, adapters, port, images), port, names)

    # The configs themselves stay plain; only settings that differ from theirs need flags.
    changes, variables = ([], {}) if images == model.swift["model_kwargs"] else for_vllm(images)
    arguments = ["serve", model.weights, "--config", str(model.vllm_config), *changes]
    arguments += ["--chat-template", str(model.chat_template), "--host", HOST, "--port", str(port)]
    if adapters:
        arguments += ["--lora-modules", *(adapter.argument for adapter in adapters)]
    if not gpu:
        # On a CPU, compiling takes longer than it saves, and the cache would otherwise claim most of the memory.
        arguments.append("--enforce-eager")
        variables["VLLM_CPU_KVCACHE_SPACE"] = os.environ.get("VLLM_CPU_KVCACHE_SPACE", "2")
    return Command("vLLM", own_vllm or SERVE, arguments, port, names, variables)


def _swift_arguments(model: Model, adapters: Sequence[Adapter], port: int, images: Mapping[str, Any]) -> list[str]:
    # Whatever shapes the prompt comes from the training config, so the two cannot differ.
    settings = {key: model.swift[key] for key in ("model", "model_type", "template", "torch_dtype", "use_hf")}
    settings |= {
        "model_kwargs": json.dumps(images),
        "load_args": False,  # An adapter's args.json would change how the base model is served.
        "infer_backend": "transformers",
        "repetition_penalty": 1.0,
        "served_model_name": model.weights,
        # swift lists no paths, so this is all that tells eval_client when a name stands for new weights.
        "owned_by": "-".join(["swift", *(adapter.digest for adapter in adapters)]),
        "host": HOST,
        "port": port,
        "verbose": False,
        "log_interval": -1,
    }
    arguments = ["deploy", *(word for key, value in settings.items() for word in (f"--{key}", str(value)))]
    arguments += ["--external_plugins", *model.swift["external_plugins"]]
    arguments += [str(PACKAGES / "swift_configs" / "plugins" / "one_at_a_time.py")]
    if adapters:
        arguments += ["--adapters", *(adapter.argument for adapter in adapters)]
    return arguments
