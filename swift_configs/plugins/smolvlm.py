"""Teaches swift SmolVLM, so that it sees a row exactly as vLLM does.

swift's own `idefics3` template hard-codes another model's first token and image token, and tiles every image.
"""

import math
import os
from typing import Any

import torch
from swift.model import Model, ModelArch, ModelGroup, ModelMeta, register_model
from swift.model.models.mllm import Idefics3Loader
from swift.template import Template, TemplateMeta, register_template

NAME = "ccicl_smolvlm"
PIXELS_PER_TOKEN = 64  # along one side: 16 px patches, merged 4 x 4


class SmolVLMTemplate(Template):
    placeholder_tokens = ["<image>"]

    @property
    def image_size(self) -> int:
        """The config's `model_kwargs.smolvlm_image_size`, which swift passes on through the environment."""
        size = int(os.environ.get("SMOLVLM_IMAGE_SIZE", "512"))
        if size <= 0 or size % PIXELS_PER_TOKEN:
            raise ValueError(f"smolvlm_image_size is {size}; it must be a positive multiple of {PIXELS_PER_TOKEN}")
        return size

    def replace_tag(self, media_type: str, index: int, inputs: Any) -> list[str]:
        tokens = "<image>" * (self.image_size // PIXELS_PER_TOKEN) ** 2
        return [f"<fake_token_around_image><global-img>{tokens}<fake_token_around_image>"]

    def _swift_prepare_inputs(self, inputs: Any) -> None:
        # The model was trained on "User:<image>", "User: text" and "Assistant: Yes". The space is part of the
        # answer's token, so the answer carries it and the prompt ends at the colon.
        super()._swift_prepare_inputs(inputs)
        for message in inputs.messages:
            text = message["content"]
            if isinstance(text, str) and not text.startswith("<image>"):
                message["content"] = f" {text}"

    def _encode(self, inputs: Any) -> dict[str, Any]:
        encoded: dict[str, Any] = super()._encode(inputs)
        if inputs.images:
            edge = {"longest_edge": self.image_size}
            encoded["pixel_values"] = self.processor.image_processor(
                [inputs.images], do_image_splitting=False, size=edge, max_image_size=edge, return_tensors="pt"
            )["pixel_values"]
        return encoded


class SmolVLMLoader(Idefics3Loader):
    def get_model(self, *args: Any, **kwargs: Any) -> Any:
        model = super().get_model(*args, **kwargs)
        model.model.vision_model.embeddings.position_embedding.register_forward_pre_hook(_exact_positions)
        return model


def _exact_positions(table: Any, inputs: tuple[Any, ...]) -> tuple[Any]:
    """Position ids for a square grid of patches.

    transformers 4.57 rounds them down by one row and one column. vLLM and transformers 5 do not, so without this an
    adapter would be served on other image features than it was trained on.
    """
    (ids,) = inputs
    table_side, side = math.isqrt(table.num_embeddings), math.isqrt(ids.shape[1])
    steps = torch.arange(side, device=ids.device) * table_side // side
    return ((steps[:, None] * table_side + steps).flatten().expand_as(ids),)


register_template(
    TemplateMeta(
        NAME,
        prefix=["<|im_start|>"],
        system_prefix=["<|im_start|>System: {{SYSTEM}}<end_of_utterance>\n"],
        prompt=["User:{{QUERY}}<end_of_utterance>\nAssistant:"],
        chat_sep=["<end_of_utterance>\n"],
        suffix=["<end_of_utterance>"],
        template_cls=SmolVLMTemplate,
    )
)
register_model(
    ModelMeta(
        NAME,
        [ModelGroup([Model(hf_model_id=f"HuggingFaceTB/SmolVLM-{size}-Instruct") for size in ("256M", "500M")])],
        SmolVLMLoader,
        template=NAME,
        model_arch=ModelArch.idefics3,
        is_multimodal=True,
    )
)
