"""Remembers what SmolVLM's frozen vision tower made of each image. List it after smolvlm.py.

On a CPU the tower is most of the work, and each image returns under every criterion, in every epoch and as a shot.
"""

import hashlib
from collections import OrderedDict
from typing import Any

import torch
from swift.model import MODEL_MAPPING
from transformers.modeling_outputs import BaseModelOutputWithPooling

MAX_BYTES = 1_000_000_000  # about 300 images at 512 px, or 1,200 at 256 px


def _cache(tower: Any) -> None:
    encode = tower.forward
    features: OrderedDict[bytes, Any] = OrderedDict()
    may_change = False

    def remembered(image: Any, mask: Any) -> Any:
        content = image.float().cpu().numpy().tobytes() + mask.cpu().numpy().tobytes()
        key = hashlib.sha256(content).digest()
        if key not in features:
            with torch.no_grad():
                output = encode(pixel_values=image[None], patch_attention_mask=mask[None])
            features[key] = output.last_hidden_state.cpu()
        features.move_to_end(key)
        hidden = features[key]
        while len(features) * hidden.nbytes > MAX_BYTES:
            features.popitem(last=False)
        return hidden.to(image.device)

    def forward(pixel_values: Any, patch_attention_mask: Any, **options: Any) -> Any:
        nonlocal may_change
        may_change = may_change or any(
            "lora_" in name or (weight.requires_grad and torch.is_grad_enabled())
            for name, weight in tower.named_parameters()
        )
        if may_change:
            return encode(pixel_values=pixel_values, patch_attention_mask=patch_attention_mask, **options)
        hidden = torch.cat(list(map(remembered, pixel_values, patch_attention_mask)))
        return BaseModelOutputWithPooling(last_hidden_state=hidden)

    tower.forward = forward


_smolvlm = MODEL_MAPPING["ccicl_smolvlm"]


class CachingLoader(_smolvlm.loader):  # type: ignore[name-defined]
    def get_model(self, *args: Any, **kwargs: Any) -> Any:
        model = super().get_model(*args, **kwargs)
        _cache(model.model.vision_model)
        return model


_smolvlm.loader = CachingLoader
