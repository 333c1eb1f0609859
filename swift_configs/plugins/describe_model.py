"""Reads from swift and a model's own files what ccicl must know of a family that it does not list. It loads no weights.

`python describe_model.py CONFIG OUT` writes that to OUT, as JSON. CONFIG holds swift's settings, `model` at least.
"""

import inspect
import json
import re
import sys
from pathlib import Path
from typing import Any

import torch
import yaml
from PIL import Image
from swift.arguments import BaseArguments

SYSTEM, BEFORE, AFTER, REPLY, NEXT = "Qqsystem", "Qqbefore", "Qqafter", "Qqreply", "Qqnext"
SIZES = ((448, 448), (448, 224), (224, 448))
# The query and key projections, or the one module that holds them.
TARGET = re.compile(r"(.+?)\.\d+\.((?:\w+\.)+)(q_proj|k_proj|wq|wk|qkv_proj|wqkv|query_key_value|W_pack)")


def target_regex(model: Any, model_arch: Any) -> str:
    language = tuple(model_arch.language_model)
    others = (*model_arch.vision_tower, *model_arch.aligner, *model_arch.generator)
    names = (name for name, _ in model.named_modules() if name.startswith(language) and not name.startswith(others))
    found = [match.groups() for match in map(TARGET.fullmatch, names) if match]
    if not found:
        sys.exit("error: no query and key projections were found in its language model")
    layers, attention, _ = found[0]
    projections = dict.fromkeys(name for *where, name in found if where == [layers, attention])
    return rf"^{re.escape(layers)}\.\d+\.{re.escape(attention)}({'|'.join(projections)})$"


def prompt_text(template: Any, messages: list[dict[str, str]]) -> str:
    """As swift would hand it to vLLM, with one mark for each image."""
    parts: list[Any] = []
    encode = template._encode_context_list

    def record(contexts: list[Any], *arguments: Any) -> Any:
        parts.extend([] if parts else contexts)
        return encode(contexts, *arguments)

    template._encode_context_list = record
    template.set_mode("vllm")
    try:
        template.encode({"messages": messages, "images": [Image.new("RGB", SIZES[0])]})
    finally:
        del template._encode_context_list
    return "".join(part if isinstance(part, str) else template.tokenizer.decode(part) for part in parts)


def text_around(template: Any) -> dict[str, str] | None:
    """What swift puts around a request's parts. None if it does more than that, and so only swift can serve it."""
    user = {"role": "user", "content": f"{BEFORE}<image>{AFTER}"}
    try:
        start, image, end = re.split(f"{BEFORE}|{AFTER}", prompt_text(template, [user]))
    except (ValueError, OverflowError):
        return None
    around = {"start": start, "image": image, "end": end}
    if template.template_meta.support_multi_round:
        turns = [user, {"role": "assistant", "content": REPLY}, {"role": "user", "content": NEXT}]
        _, around["before_reply"], around["after_reply"], _ = re.split(
            f"{AFTER}|{REPLY}|{NEXT}", prompt_text(template, turns)
        )
    if template.template_meta.support_system:
        with_system = prompt_text(template, [{"role": "system", "content": SYSTEM}, user]).partition(BEFORE)[0]
        around["before_system"], _, around["after_system"] = with_system.partition(SYSTEM)
    return around


def image_tokens(template: Any) -> int:
    template.set_mode("train")

    def length(text: str, images: list[Image.Image]) -> int:
        messages = [{"role": "user", "content": text}, {"role": "assistant", "content": "Yes"}]
        return len(template.encode({"messages": messages, "images": images})["input_ids"])

    return max(length("<image>A", [Image.new("RGB", size)]) for size in SIZES) - length("A", [])


def main(config: Path, out: Path) -> None:
    settings = yaml.safe_load(config.read_bytes())
    try:
        args = BaseArguments(
            **{key: value for key, value in settings.items() if key in BaseArguments.__dataclass_fields__}
        )
    except ValueError as error:
        sys.exit(f"error: swift cannot tell its family: {' '.join(str(error).split())}")
    if not args.model_meta.is_multimodal:
        sys.exit("error: swift knows it as a model of text alone, or not at all")
    with torch.device("meta"):
        model, processor = args.get_model_processor(return_dummy_model=True)
    template = args.get_template(processor)
    template.max_length = None
    description = {
        "model_type": args.model_type,
        "template": args.template,
        "target_regex": settings.get("target_regex") or target_regex(model, args.model_meta.model_arch),
        "parameters": sum(weights.numel() for weights in model.parameters()),
        "context": args.model_info.max_model_len,
        "answer_logits": "logits_to_keep" in inspect.signature(model.forward).parameters,
        "remote_code": bool(getattr(args.model_info.config, "auto_map", None)),
        "image_tokens": image_tokens(template),
        "around": text_around(template),
    }
    out.write_text(json.dumps(description))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
