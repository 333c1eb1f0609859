"""The settings for a family that we do not list, worked out once from swift's template and the model's own files."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ccicl_core.cache import cache_folder, file_hash, keep, recall, short_hash
from ccicl_core.engines.environments import TRAIN
from ccicl_core.engines.flag_values import LOOPBACK
from ccicl_core.engines.scripts import PLUGINS, Refusal, ask_swift
from ccicl_core.engines.weights import LARGE_GIGABYTES, find_folder, read_config
from ccicl_core.errors import EngineError
from ccicl_core.files import write_if_other
from ccicl_core.formats import Frozen

_SCRIPT = "describe_model.py"
_TEMPLATE = """\
{{#- Written by ccicl from swift's template {template}. -#}}
{{%- if messages[0].role == 'system' -%}}
    {{{{- {before_system} + messages[0].content | map(attribute='text') | join + {after_system} -}}}}
{{%- else -%}}
    {{{{- {start} -}}}}
{{%- endif -%}}
{{%- for message in messages if message.role != 'system' -%}}
    {{{{- {before_reply} if message.role == 'assistant' else '' -}}}}
    {{%- for part in message.content -%}}
        {{{{- part.text if part.type == 'text' else {image} -}}}}
    {{%- endfor -%}}
    {{{{- {after_reply} if message.role == 'assistant' else '' -}}}}
{{%- endfor -%}}
{{{{- {end} -}}}}
"""


class Family(Frozen):
    model_type: str
    template: str
    target_regex: str
    parameters: int
    context: int | None
    answer_logits: bool
    remote_code: bool
    image_tokens: int  # at most, for 448 px
    around: dict[str, str] | None  # the text around a request's parts; None if no chat template could say it

    @property
    def card(self) -> dict[str, Any]:
        sizes = {"cell_pixels": 448, "cell_tokens": self.image_tokens, "gigabytes": 2 * self.parameters / 1e9}
        return {**sizes, "answer_logits": self.answer_logits}

    @property
    def swift(self) -> dict[str, Any]:
        """Changes to the paper's config."""
        length = max(2048, math.ceil((4 * self.image_tokens + 256) / 256) * 256)  # for three shots and a query
        settings = self.model_dump(include={"model_type", "template", "target_regex"})
        settings |= {"model_kwargs": {}, "max_length": min(length, self.context or length)}
        is_small = self.card["gigabytes"] <= LARGE_GIGABYTES  # It may run on a CPU, and most only emulate bfloat16.
        return settings | ({"torch_dtype": "float32", "fp16": False} if is_small else {})

    def serving(self) -> dict[str, Any]:
        if self.around is None:
            return {"infer_backend": "transformers"}
        missing = {
            **dict.fromkeys(("before_system", "after_system"), "raise_exception('this model takes no system message')"),
            **dict.fromkeys(("before_reply", "after_reply"), "raise_exception('this model takes one turn only')"),
        }
        texts = {name: json.dumps(text, ensure_ascii=False) for name, text in self.around.items()}
        text = _TEMPLATE.format_map({"template": self.template} | missing | texts)
        length = max(8192, self.swift["max_length"])
        return {
            "dtype": self.swift.get("torch_dtype", "bfloat16"),
            "host": LOOPBACK,
            "chat-template": str(kept(text, ".jinja")),
            "chat-template-content-format": "openai",
            "generation-config": "vllm",
            "max-model-len": min(length, self.context or length),
            "limit-mm-per-prompt": {"image": 64},
            "mm-processor-kwargs": {"use_fast": False},  # Scales images with Pillow, as swift does.
            "enable-lora": True,
            "max-lora-rank": 8,
            **({"trust-remote-code": True} if self.remote_code else {}),
        }


def kept(text: str, suffix: str) -> Path:
    """A file with this text, for an engine to read."""
    path = cache_folder("models").absolute() / f"{short_hash(text)}{suffix}"
    write_if_other(path, text.encode())
    return path


def describe(weights: str, given: Mapping[str, Any]) -> Family:
    """`given` holds the user's own settings for swift."""
    settings = {"model": weights, "use_hf": True, **given}
    files = sorted(Path(weights).glob("*.json")) if Path(weights).is_dir() else []
    files += [PLUGINS / _SCRIPT, *map(Path, given.get("external_plugins", []))]
    key = short_hash(settings, read_config(find_folder(weights)), TRAIN.pins, [file_hash(path) for path in files])
    path = cache_folder("models") / f"{key}.json"
    if not (stored := recall(path)):
        try:
            found = ask_swift(_SCRIPT, settings, TRAIN, f"Reading the template and the layers of {weights}, once")
        except Refusal as error:
            raise EngineError(f"{weights}: {error}\nA model file can say more; see docs/extending.md.") from error
        keep(path, stored := json.dumps(found).encode())
    return Family.model_validate_json(stored)
