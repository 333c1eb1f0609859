"""Chooses an engine, and writes the plain command that starts it."""

import json
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ccicl_core.commands import PACKAGES
from ccicl_core.engines.adapter_record import Limits
from ccicl_core.engines.environments import SERVE, TRAIN, Environment, users_own
from ccicl_core.engines.flag_values import LOOPBACK, VLLM_RANKS, Engine
from ccicl_core.engines.machine import Workload
from ccicl_core.engines.models import PLUGINS, Model
from ccicl_core.engines.nvidia import gpus, has_gpu
from ccicl_core.engines.weights import find_folder, read_shape
from ccicl_core.errors import EngineError
from serve.adapters import Adapter
from serve.address import Address
from serve.checks import check_adapter
from serve.image_settings import as_trained, for_vllm
from serve.limits import limits_of_data, widest

MAX_ADAPTERS_IN_A_BATCH = 8  # Each takes room on the GPU; the others wait in main memory.


@dataclass(frozen=True)
class ServeOptions:
    engine: Engine = "auto"
    host: str = LOOPBACK
    port: int = 8000
    data: Sequence[Path] = ()
    tensor_parallel: int = 1
    data_parallel: int = 1
    dtype: str | None = None
    max_lora_rank: int | None = None
    trust_adapters: bool = False

    @property
    def devices(self) -> int:
        return self.tensor_parallel * self.data_parallel


@dataclass(frozen=True)
class Command:
    engine: str
    program: Path | Environment  # the user's own, or ours, which may not be installed yet
    arguments: list[str]
    address: Address
    models: list[str]  # the names that it will serve, the base first
    variables: dict[str, str] = field(default_factory=dict)
    devices: int = 1
    workload: Workload | None = None

    @property
    def words(self) -> list[str]:
        return [str(self.program if isinstance(self.program, Path) else self.program.executable), *self.arguments]

    def __str__(self) -> str:
        variables = (f"{name}={shlex.quote(value)}" for name, value in self.variables.items())
        return " ".join([*variables, shlex.join(self.words)])

    def check_hardware(self, *, install: bool = True) -> None:
        if 0 < (visible := len(gpus())) < self.devices:
            raise EngineError(
                f"tensor times data parallelism needs {self.devices} GPUs, and only {visible} can be seen"
            )
        if self.workload:
            self.workload.check(install=install)


def serving_command(
    model: Model, adapters: Sequence[Adapter], options: ServeOptions, like: Model | None = None
) -> Command:
    """With a GPU the engine is vLLM. Without one it is a vLLM that the user has installed, else `swift deploy`.

    `like` is the model with changed settings, by which it is to be served even if there is no adapter.
    """
    names = [model.weights, *(adapter.name for adapter in adapters)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise EngineError(f"the name '{repeated[0]}' is given twice")
    ranks = [check_adapter(adapter, model, trusted=options.trust_adapters) for adapter in adapters]
    trained, address = as_trained(like or model, adapters), Address(options.host, options.port)
    recorded = [adapter.record.limits for adapter in adapters if adapter.record]
    needed = widest([*recorded, *(limits_of_data(trained, path) for path in options.data)])
    gpu, own_vllm = has_gpu(), users_own("vllm")
    if options.engine == "vllm" and not model.has_vllm:
        raise EngineError(f"vLLM does not have {model.name}; leave out --engine, and `swift deploy` serves it")
    could_be_vllm = options.engine == "vllm" or gpu or own_vllm or options.devices > 1
    if options.engine == "swift" or not model.has_vllm or not could_be_vllm:
        arguments = _swift_arguments(trained, adapters, options)
        return Command("swift deploy", TRAIN, arguments, address, names, workload=Workload(model, TRAIN))

    # The configs themselves stay plain; only settings that differ from theirs need flags.
    changes, variables = for_vllm(model, trained)
    arguments = ["serve", model.weights, "--config", str(model.serving_file), *changes, *_limit_flags(model, needed)]
    arguments += ["--chat-template", str(PACKAGES / model.serving["chat-template"])]
    arguments += ["--host", options.host, "--port", str(options.port)]
    arguments += ["--dtype", options.dtype] if options.dtype else []
    arguments += ["--tensor-parallel-size", str(options.tensor_parallel)] if options.tensor_parallel > 1 else []
    arguments += ["--data-parallel-size", str(options.data_parallel)] if options.data_parallel > 1 else []
    arguments += _adapter_flags(model, adapters, ranks, options.max_lora_rank)
    if own_vllm and not gpu:
        # On a CPU, compiling takes longer than it saves, and the cache would otherwise claim most of the memory.
        arguments.append("--enforce-eager")
        variables["VLLM_CPU_KVCACHE_SPACE"] = os.environ.get("VLLM_CPU_KVCACHE_SPACE", "2")
    workload = Workload(model, own_vllm or SERVE, options.tensor_parallel)
    return Command("vLLM", workload.program, arguments, address, names, variables, options.devices, workload)


def _adapter_flags(model: Model, adapters: Sequence[Adapter], ranks: Sequence[int], max_rank: int | None) -> list[str]:
    """vLLM computes every adapter at its highest rank, so it gets the least that takes them all."""
    fitting = next((room for room in VLLM_RANKS if room >= max(ranks, default=0)), VLLM_RANKS[-1])
    limit = max_rank or fitting
    for adapter, rank in zip(adapters, ranks, strict=True):
        if rank > limit:
            advice = "Leave out --max-lora-rank" if rank <= fitting else "Use --engine swift"
            raise EngineError(f"{adapter.path}: has rank {rank}, and vLLM is set to take {limit} at most. {advice}.")
    flags = ["--max-lora-rank", str(limit)] if limit != model.serving["max-lora-rank"] else []
    if (count := len(adapters)) > 1:  # vLLM's default is one, so they would take turns.
        flags += ["--max-loras", str(min(count, MAX_ADAPTERS_IN_A_BATCH)), "--max-cpu-loras", str(count)]
    return [*flags, "--lora-modules", *(adapter.argument for adapter in adapters)] if adapters else flags


def _limit_flags(model: Model, needed: Limits) -> list[str]:
    """Raises the config's limits to what the data needs. `swift deploy` has none but the model's own."""
    flags, per_prompt, tokens = [], model.serving["limit-mm-per-prompt"], needed.tokens
    if needed.images > per_prompt["image"]:
        flags += ["--limit-mm-per-prompt", json.dumps({**per_prompt, "image": needed.images})]
    if tokens > model.serving["max-model-len"] and (shape := read_shape(find_folder(model.weights, download=True))):
        tokens = min(tokens, shape.context)  # It is an upper bound, and vLLM refuses more than the model has.
    return [*flags, "--max-model-len", str(tokens)] if tokens > model.serving["max-model-len"] else flags


def _swift_arguments(model: Model, adapters: Sequence[Adapter], options: ServeOptions) -> list[str]:
    if options.devices > 1:
        raise EngineError("`swift deploy` has no tensor or data parallelism. It spreads one model over all GPUs.")
    settings: dict[str, Any] = {} if model.has_vllm else dict(model.serving)
    # Whatever shapes the prompt comes from the training config, so the two cannot differ.
    settings |= {key: model.swift[key] for key in ("model", "model_type", "template", "torch_dtype")}
    settings |= {
        "use_hf": model.swift.get("use_hf", True),
        "torch_dtype": options.dtype or model.swift["torch_dtype"],
        "model_kwargs": json.dumps(model.swift["model_kwargs"]),
        "load_args": False,  # An adapter's args.json would change how the base model is served.
        "infer_backend": "transformers",
        "repetition_penalty": 1.0,
        "served_model_name": model.weights,
        # swift lists no paths, so this is all that tells eval_client when a name stands for new weights.
        "owned_by": "-".join(["swift", *(adapter.digest for adapter in adapters)]),
        "host": options.host,
        "port": options.port,
        "verbose": False,
        "log_interval": -1,
    }
    plugins = [*model.swift["external_plugins"], *(PACKAGES / path for path in settings.pop("external_plugins", []))]
    plugins += [PLUGINS / "one_at_a_time.py", PLUGINS / "port_and_key.py"]
    if model.card.vision_cache and not has_gpu():  # On a CPU the vision tower is most of a request's time.
        plugins += [PLUGINS / "vision_cache.py", PLUGINS / "prefix_cache.py"]
    arguments = ["deploy", *(word for key, value in settings.items() for word in (f"--{key}", str(value)))]
    arguments += ["--external_plugins", *dict.fromkeys(map(str, plugins))]
    if adapters:
        arguments += ["--adapters", *(adapter.argument for adapter in adapters)]
    return arguments
