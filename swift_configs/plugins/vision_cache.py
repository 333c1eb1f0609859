"""Remembers what the frozen vision tower made of each image, for SmolVLM, Qwen2.5-VL and Qwen3-VL.

Each image returns under every criterion, in every epoch and as a shot, and `swift deploy` is shown it for each adapter.
To use it with plain swift, add this file to `external_plugins`, and `vision_cache_gb: N` to `model_kwargs`. That bounds
the main memory that each rank spends on it; the images that were used longest ago make room. A 448 px image needs
1.8 MB on Qwen2.5-VL-7B and 6.4 MB on Qwen3-VL-8B.
"""

import atexit
import hashlib
import os
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from swift.pipelines import SwiftSft
from swift.pipelines.infer.deploy import SwiftDeploy
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only
from transformers.integrations import is_deepspeed_zero3_enabled

DEFAULT_GB = 1.0
Image = tuple[Any, dict[str, Any]]  # its pixels, and the tower's other arguments


def _by_batch(pixel_values: Any, patch_attention_mask: Any, **options: Any) -> tuple[Iterable[Image], dict[str, Any]]:
    masks = ({"patch_attention_mask": mask} for mask in patch_attention_mask.split(1))
    return zip(pixel_values.split(1), masks, strict=True), options


def _by_grid(hidden_states: Any, grid_thw: Any, **options: Any) -> tuple[Iterable[Image], dict[str, Any]]:
    grids = ({"grid_thw": grid} for grid in grid_thw.split(1))
    return zip(hidden_states.split(grid_thw.prod(dim=1).tolist()), grids, strict=True), options


# How to take each tower's arguments apart. None of them lets one image see another.
TOWERS: dict[str, Any] = {
    "Idefics3VisionTransformer": _by_batch,
    "Qwen2_5_VisionTransformerPretrainedModel": _by_grid,
    "Qwen3VLVisionModel": _by_grid,
}


def _bytes(output: Any) -> int:
    return sum(leaf.nbytes for leaf in tree_leaves(output) if torch.is_tensor(leaf))


class Cache:
    def __init__(self, tower: Any, max_bytes: float) -> None:
        self.tower, self.max_bytes = tower, max_bytes
        self.encode: Callable[..., Any] = tower.forward
        self.outputs: OrderedDict[bytes, Any] = OrderedDict()
        self.uses = self.encodings = self.bytes = self.peak_bytes = 0

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        images, options = TOWERS[type(self.tower).__name__](*args, **kwargs)
        may_change = any(weight.requires_grad or "lora_" in name for name, weight in self.tower.named_parameters())
        if may_change or any(map(torch.is_tensor, options.values())):  # Such a tensor would be for the whole batch.
            return self.encode(*args, **kwargs)
        outputs = [self._remembered(pixels, others, options) for pixels, others in images]
        return tree_map(lambda *parts: torch.cat(parts) if torch.is_tensor(parts[0]) else parts[0], *outputs)

    def _remembered(self, pixels: Any, others: dict[str, Any], options: dict[str, Any]) -> Any:
        digest = hashlib.blake2b()
        for tensor in (pixels, *others.values()):
            digest.update(tensor.detach().cpu().contiguous().view(torch.uint8).numpy())
        key = digest.digest()
        self.uses += 1
        if key not in self.outputs:
            # One image at a time, so that its rounding does not depend on what else was new in the batch.
            with torch.no_grad():
                output = self.encode(pixels, **others, **options)
            self.outputs[key] = tree_map_only(torch.Tensor, lambda tensor: tensor.detach().cpu(), output)
            self.encodings += 1
            self.bytes += _bytes(output)
        self.outputs.move_to_end(key)
        output = self.outputs[key]
        while self.bytes > self.max_bytes:
            self.bytes -= _bytes(self.outputs.popitem(last=False)[1])
        self.peak_bytes = max(self.peak_bytes, self.bytes)
        return tree_map_only(torch.Tensor, lambda tensor: tensor.to(pixels.device), output)

    def report(self) -> None:
        size = f"{self.peak_bytes / 1e6:.1f} MB"
        print(f"Vision cache: {self.encodings} encodings for {self.uses} uses of an image, in {size}", file=sys.stderr)


def _add_cache(model: Any) -> None:
    gigabytes = float(os.environ.get("VISION_CACHE_GB", DEFAULT_GB))
    towers = [module for module in model.modules() if type(module).__name__ in TOWERS]
    if is_deepspeed_zero3_enabled():
        print("The vision cache is off: ZeRO-3 needs all ranks to run the same modules.", file=sys.stderr)
    elif not towers:
        print("The vision cache is off: it does not know this model's vision tower.", file=sys.stderr)
    elif gigabytes > 0:
        towers[0].forward = cache = Cache(towers[0], gigabytes * 1e9)
        atexit.register(cache.report)
        print(f"The vision cache may take {gigabytes:g} GB.", file=sys.stderr)


def _load_with_cache(self: Any, **options: Any) -> None:
    _load(self, **options)
    _add_cache(self.model)


def _deploy_with_cache(self: Any) -> None:
    if self.args.infer_backend == "transformers":
        _add_cache(self.infer_engine.model)
    _deploy(self)


_load, SwiftSft._prepare_model_tokenizer = SwiftSft._prepare_model_tokenizer, _load_with_cache
_deploy, SwiftDeploy.run = SwiftDeploy.run, _deploy_with_cache
