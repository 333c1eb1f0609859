"""Writes tiny random models. Run in the training environment: python tiny_models.py VOCABULARY FOLDER NAME... [--deep]

swift hard-codes Qwen's image token, so the vocabulary is the real one. Image sizes and limits are the real models' too,
as they decide the prompt. No model has a usable chat template, so prompts can only match if the shipped one is used.

--deep gives them the layers and the width that the recipe wired needs.
"""

import sys
from pathlib import Path

import torch
import transformers as hf
from transformers.convert_slow_tokenizer import TikTokenConverter

PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
PAIRS = [f"{name}_{end}" for name in ("im", "object_ref", "box", "quad", "vision") for end in ("start", "end")]
SPECIAL = [f"<|{name}|>" for name in ("endoftext", *PAIRS, "vision_pad", "image_pad", "video_pad")]
IS_DEEP = "--deep" in sys.argv
WIDTH = 384 if IS_DEEP else 128
TEXT = {
    "vocab_size": 151936,
    "hidden_size": WIDTH,
    "intermediate_size": 128,
    "num_hidden_layers": 14 if IS_DEEP else 2,
    "num_attention_heads": WIDTH // 64,
    "num_key_value_heads": 1,
    "max_position_embeddings": 40960,
    "initializer_range": 0.02 if IS_DEEP else 0.15,  # large enough for attention, and so q and k, to matter
    **({"rope_theta": 1e6} if IS_DEEP else {}),  # as in the real ones; wired needs numbers that RoPE hardly turns
    "bos_token_id": 151643,
    "eos_token_id": 151645,
}
PROJECTORS = ("visual.merger.mlp.2.", "visual.merger.linear_fc2.", "multi_modal_projector.linear_2.")
QWEN_VISION = {"depth": 2, "hidden_size": 64, "intermediate_size": 64, "num_heads": 2, "out_hidden_size": WIDTH}


def tokenizer(**roles):
    special = [*SPECIAL, *roles.values()]
    made = hf.Qwen2TokenizerFast(
        tokenizer_object=TikTokenConverter(sys.argv[1], PATTERN, additional_special_tokens=special).converted(),
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        additional_special_tokens=special[1:],
        extra_special_tokens=roles,
    )
    assert made.convert_tokens_to_ids("<|image_pad|>") == 151655
    return made


def qwen25():
    images = hf.Qwen2VLImageProcessor(min_pixels=3136, max_pixels=12845056)
    config = hf.Qwen2_5_VLConfig(
        **TEXT,
        architectures=["Qwen2_5_VLForConditionalGeneration"],  # Set later, it would land in the text config alone.
        rope_scaling={"type": "mrope", "mrope_section": [8, 12, 12]},
        vision_start_token_id=151652,
        vision_end_token_id=151653,
        vision_config={**QWEN_VISION, "fullatt_block_indexes": [1]},
    )
    processor = hf.Qwen2_5_VLProcessor(images, tokenizer(), hf.Qwen2VLVideoProcessor(), chat_template="unused")
    return processor, hf.Qwen2_5_VLForConditionalGeneration, config


def qwen3():
    size, halves = {"shortest_edge": 65536, "longest_edge": 16777216}, [0.5] * 3
    images = hf.Qwen2VLImageProcessorFast(size=size, patch_size=16, image_mean=halves, image_std=halves)
    rope = {"rope_type": "default", "mrope_section": [12, 10, 10], "mrope_interleaved": True}
    config = hf.Qwen3VLConfig(
        text_config={**TEXT, "head_dim": 64, "rope_scaling": rope},
        vision_config={**QWEN_VISION, "deepstack_visual_indexes": [0]},
    )
    processor = hf.Qwen3VLProcessor(images, tokenizer(), hf.Qwen3VLVideoProcessor(), chat_template="unused")
    return processor, hf.Qwen3VLForConditionalGeneration, config


def internvl35():
    words = tokenizer(
        start_image_token="<img>", end_image_token="</img>", context_image_token="<IMG_CONTEXT>", video_token="<video>"
    )
    size = {"height": 448, "width": 448}
    config = hf.InternVLConfig(
        text_config={**TEXT, "head_dim": 64, "model_type": "qwen3", "architectures": ["Qwen3ForCausalLM"]},
        vision_config={"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2},
        image_token_id=words.context_image_token_id,
        tie_word_embeddings=False,
    )
    images, videos = hf.GotOcr2ImageProcessorFast(size=size), hf.InternVLVideoProcessor(size=size)
    processor = hf.InternVLProcessor(images, words, videos, chat_template="unused")
    return processor, hf.InternVLForConditionalGeneration, config


def llava15():
    """Of a family that ccicl does not list."""
    words = tokenizer(image_token="<image>", start_token="<s>", end_token="</s>")
    vision = {"model_type": "clip_vision_model", "image_size": 112, "patch_size": 14, "num_attention_heads": 2}
    config = hf.LlavaConfig(
        text_config={**TEXT, "model_type": "llama", "architectures": ["LlamaForCausalLM"]},
        vision_config={**vision, "hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2},
        image_token_index=words.image_token_id,
        image_seq_length=64,
    )
    images = hf.CLIPImageProcessor(size={"shortest_edge": 112}, crop_size=112)
    processor = hf.LlavaProcessor(images, words, 14, "default", "unused", num_additional_image_tokens=1)
    return processor, hf.LlavaForConditionalGeneration, config


@torch.no_grad()
def make_lifelike(model):
    """Gives it what the recipe wired counts on in a trained model, and uneven biases and norms to cope with."""
    # An image's tokens are far larger than a word's. Else the first layers would drown them in their context.
    for key, weights in model.named_parameters():
        weights *= 30 if key.startswith(PROJECTORS) else 1
    text = model.language_model
    for key, weights in text.named_parameters():
        weights += 0.2 * torch.randn_like(weights) * (weights.dim() == 1 and not key.startswith("layers.0."))
        weights *= 2 if "q_norm" in key or "k_norm" in key else 1  # or no head could attend to one token alone
    text.norm.weight *= 10  # for logits that lie far apart
    # With the same query and key for every word, RoPE has the first layer tell each word of those just before it.
    words, first = text.embed_tokens.weight, text.layers[0].self_attn
    words.copy_(0.4 * torch.nn.functional.normalize(words))[:, 0] = 0.1
    for weights in (first.q_proj.weight, first.k_proj.weight):
        weights.zero_()[:, 0] = 0.4


for name in sys.argv[3 : -IS_DEEP or None]:
    processor, architecture, config = globals()[name]()
    torch.manual_seed(0)
    model = architecture(config).to(torch.bfloat16)
    if IS_DEEP:
        make_lifelike(model.model)
    # The real ones have 1.05 or none. These cannot be applied unseen: the tiny InternVL says one token again and again,
    # and the others are made to.
    model.generation_config.repetition_penalty = 20.0 if name == "internvl35" else 0.05
    model.save_pretrained(Path(sys.argv[2], name))
    processor.save_pretrained(Path(sys.argv[2], name))
