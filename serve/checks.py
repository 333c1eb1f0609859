"""Refuses an adapter that does not fit the model, before an engine spends minutes on starting.

vLLM loads an adapter whose keys match nothing, and one that was trained on other weights, and says nothing of either.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ccicl_core.engines.models import Model
from ccicl_core.engines.weights import Shape, find_folder, fingerprint, hub_name, read_shape, read_tensors
from ccicl_core.errors import EngineError
from ccicl_core.terminal import say
from serve.adapters import CONFIG, WEIGHTS, Adapter

_VISION = re.compile("visual|vision|connector|projector|merger")
_MODULE = r"(\d+)\.([\w.]+)"
_USUAL = re.compile(r"self_attn\.[qkvo]_proj|mlp\.(gate|up|down)_proj")
# swift's settings that change the prompt, the images or the model, and that no engine takes from an adapter. Serving
# behaves as with these values.
NOT_SERVED: dict[str, Any] = {
    **dict.fromkeys(("system", "response_prefix", "max_pixels", "rope_scaling")),
    "use_chat_template": True,
    "template_backend": "swift",
    "new_special_tokens": [],
}


def check_adapter(adapter: Adapter, model: Model, *, trusted: bool = False) -> int:
    """Returns its rank. With `trusted`, another base or prompt is only warned of."""
    folder = find_folder(model.weights)
    for difference in (*_other_base(adapter, model, folder), *_other_prompt(adapter, model)):
        if not trusted:
            raise EngineError(f"{adapter.path}: {difference}. If you mean that, add --trust-adapters.")
        say(f"Warning: {adapter.path}: {difference}.")
    return _check_tensors(adapter, model, read_shape(folder))


def _other_base(adapter: Adapter, model: Model, folder: Path | None) -> Iterator[str]:
    recorded = adapter.record.base if adapter.record else None
    path = str(adapter.config.get("base_model_name_or_path") or "")
    base = recorded.weights if recorded else hub_name(path) or path or str(adapter.swift_args.get("model") or "")
    wrong = f"was trained on {base or 'another base model'}, not on {model.weights}"
    theirs = (recorded and recorded.fingerprint) or (fingerprint(find_folder(base)) if base else None)
    ours = fingerprint(folder)
    if (kind := adapter.swift_args.get("model_type")) not in (None, model.swift["model_type"]):
        yield f"{wrong}: its model type is {kind}"
    elif theirs and ours:
        if theirs != ours:
            yield f"{wrong}: the weights differ" + (", though the name is the same" if base == model.weights else "")
    elif (their_name := hub_name(base)) and (our_name := hub_name(model.weights)):
        if their_name.lower() != our_name.lower():
            yield wrong
    elif Path(base).name != Path(model.weights).name:
        origin = f"names {base} as its base" if base else "names no base"
        say(f"Warning: {adapter.path}: {origin}, and no files here show whether that is {model.weights}.")


def _other_prompt(adapter: Adapter, model: Model) -> Iterator[str]:
    for key, served in {**NOT_SERVED, "template": model.swift["template"]}.items():
        if (trained := adapter.swift_args.get(key)) not in (None, served):
            yield f"was trained with swift's {key} set to {trained!r}, and would be served without that"


def _check_tensors(adapter: Adapter, model: Model, shape: Shape | None) -> int:
    file, rank = adapter.path / WEIGHTS, adapter.config.get("r")
    if adapter.config.get("peft_type", "LORA") != "LORA" or not isinstance(rank, int):
        raise EngineError(f"{adapter.path / CONFIG}: not the config of a LoRA adapter, with its rank in `r`")
    tensors = read_tensors(file)
    if not tensors:
        raise EngineError(f"{file}: holds no weights")
    if vision := [name for name in tensors if _VISION.search(name)]:
        raise EngineError(
            f"{file}: has {len(vision)} vision weights, such as {vision[0]}, which vLLM would ignore. "
            "Train with the config's `target_regex`; a `target_modules` list also hits the vision tower."
        )
    for name, tensor in tensors.items():
        match = re.fullmatch(rf"base_model\.model\.({re.escape(model.layers)}\.{_MODULE})\.lora_([AB])\.weight", name)
        if not match or not (_USUAL.fullmatch(match[3]) or re.fullmatch(model.swift["target_regex"], match[1])):
            raise EngineError(
                f"{file}: the key {name} matches no LoRA weight of {model.name}, whose keys look like "
                f"base_model.model.{model.layers}.0.self_attn.q_proj.lora_A.weight"
            )
        module, layer, projection, half = match.groups()
        if (other := f"base_model.model.{module}.lora_{'B' if half == 'A' else 'A'}.weight") not in tensors:
            raise EngineError(f"{file}: lacks the key {other}")
        if not _is_target(module, adapter):
            raise EngineError(f"{file}: the key {name} is not among the target_modules in {CONFIG}")
        sides = tensor.shape if half == "A" else tensor.shape[::-1]
        if len(sides) != 2 or sides[0] != rank:
            raise EngineError(f"{file}: {name} has the shape {tensor.shape}, but {CONFIG} gives the rank as {rank}")
        widths = shape.projections.get(projection) if shape else None
        if shape and (int(layer) >= shape.layers or (widths and sides[1] != widths[half == "B"])):
            raise EngineError(
                f"{file}: was trained on another base model. {name}, of shape {tensor.shape}, does not fit "
                f"{model.weights}, which has {shape.layers} layers of width {shape.hidden}."
            )
    return rank


def _is_target(module: str, adapter: Adapter) -> bool:
    """By peft's rule. It passes over the weights of other modules."""
    targets = adapter.config.get("target_modules")
    if not isinstance(targets, str):
        return not isinstance(targets, list) or any(f".{module}".endswith(f".{target}") for target in targets)
    try:
        return targets == "all-linear" or bool(re.fullmatch(targets, module))
    except re.error as error:
        raise EngineError(f"{adapter.path / CONFIG}: target_modules is no regular expression: {error}") from error
