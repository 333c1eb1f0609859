"""Makes `swift deploy` reuse SmolVLM's keys and values where a prompt starts like a recent one, as vLLM does.

An episode's rows are alike up to the first label that differs, and those of controls often up to the query. It needs
one_at_a_time.py, by which a request runs alone.
"""

import sys
from collections import deque
from dataclasses import dataclass
from typing import Any

import torch
from swift.pipelines.infer.deploy import SwiftDeploy

MAX_TOKENS = 8192  # in all prompts that are kept; each takes 46 kB on SmolVLM-256M


@dataclass(frozen=True, eq=False)
class CachedPrompt:
    adapter: object
    embeddings: Any  # tokens x width
    layers: list[tuple[Any, Any]]  # each one's keys and values

    def shared_with(self, embeddings: Any) -> int:
        """How many first tokens are the same. The last is always computed, for its logits."""
        count = min(len(self.embeddings), len(embeddings) - 1)
        return int((self.embeddings[:count] == embeddings[:count]).all(1).cumprod(0).sum())


class PrefixCache:
    """Stands in for the language model's forward()."""

    def __init__(self, language_model: Any) -> None:
        self.forward = language_model.forward
        self.adapter: object = None
        self.prompts: deque[CachedPrompt] = deque()
        self.was_used = False

    def __call__(self, **inputs: Any) -> Any:
        embeddings, cache = inputs["inputs_embeds"], inputs.get("past_key_values")
        if cache is None or cache.get_seq_length() or len(embeddings) > 1:  # Only a single prompt's first pass
            return self.forward(**inputs)
        known = (
            (prompt.shared_with(embeddings[0]), prompt) for prompt in self.prompts if prompt.adapter == self.adapter
        )
        count, nearest = max(known, key=lambda pair: pair[0], default=(0, None))
        if nearest and count:
            if not self.was_used:
                print("The prefix cache is in use.", file=sys.stderr, flush=True)
                self.was_used = True
            for place, (keys, values) in enumerate(nearest.layers):
                cache.update(keys[:, :, :count], values[:, :, :count], place)
            inputs["inputs_embeds"] = embeddings[:, count:]
            for name in ("position_ids", "cache_position"):
                if torch.is_tensor(inputs.get(name)):
                    inputs[name] = inputs[name][..., count:]
        output = self.forward(**inputs)
        self.prompts.append(
            CachedPrompt(self.adapter, embeddings[0], [(layer.keys, layer.values) for layer in cache.layers])
        )
        while sum(len(prompt.embeddings) for prompt in self.prompts) > MAX_TOKENS:
            self.prompts.popleft()
        return output


def _add_cache(engine: Any, language_model: Any) -> None:
    def infer_for_adapter(*args: Any, adapter_request: Any = None, **options: Any) -> Any:
        cache.adapter = adapter_request
        return infer(*args, adapter_request=adapter_request, **options)

    language_model.forward = cache = PrefixCache(language_model)
    infer, engine._infer = engine._infer, infer_for_adapter


def _deploy_with_cache(self: Any) -> None:
    if self.args.infer_backend == "transformers":
        for module in self.infer_engine.model.modules():
            if type(module).__name__ == "Idefics3Model":
                _add_cache(self.infer_engine, module.text_model)
    _deploy(self)


_deploy, SwiftDeploy.run = SwiftDeploy.run, _deploy_with_cache
