"""Adapters and models as files only: the right names and shapes, and nothing trained."""

import json
import math
from pathlib import Path

from ccicl_core.engines.weights import Shape, find_folder, read_shape

CONFIG = {
    "num_hidden_layers": 2,
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "vocab_size": 100,
    "max_position_embeddings": 32768,
}


def write_tensors(path, shapes, fill=b"\1"):
    header, end = {}, 0
    for name, shape in shapes.items():
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [end, end := end + 4 * math.prod(shape)]}
    text = json.dumps(header).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + fill * end)


def write_weights(folder, fill=b"\1", **config):
    folder = Path(folder)
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps({"text_config": CONFIG | config}))
    write_tensors(folder / "model.safetensors", {"model.layers.0.self_attn.q_proj.weight": [16, 16]}, fill)
    return str(folder.resolve())


def write_adapter(folder, model, rank=4, rename=lambda key: key, args=None, **config):
    folder, shape = Path(folder), read_shape(find_folder(model.weights)) or Shape.from_config(CONFIG)
    folder.mkdir(parents=True)
    shapes = {
        rename(f"base_model.model.{model.layers}.{layer}.self_attn.{projection}.lora_{half}.weight"): sides
        for layer in (0, 1)
        for projection, width in (("q_proj", shape.queries), ("k_proj", shape.keys))
        for half, sides in (("A", [rank, shape.hidden]), ("B", [width, rank]))
    }
    write_tensors(folder / "adapter_model.safetensors", {key: sides for key, sides in shapes.items() if key})
    config = {
        "r": rank,
        "base_model_name_or_path": model.weights,
        "target_modules": model.swift["target_regex"],
    } | config
    (folder / "adapter_config.json").write_text(json.dumps(config))
    if args:
        (folder / "args.json").write_text(json.dumps(args))
    return folder
