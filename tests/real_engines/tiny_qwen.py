"""Writes a tiny random Qwen2.5-VL. Run in the training environment: python tiny_qwen.py VOCABULARY FOLDER.

swift hard-codes Qwen's image token, so the vocabulary is the real one.
"""

import sys

import torch
from transformers import (
    Qwen2_5_VLConfig,
    Qwen2_5_VLForConditionalGeneration,
    Qwen2_5_VLProcessor,
    Qwen2TokenizerFast,
    Qwen2VLImageProcessor,
    Qwen2VLVideoProcessor,
)
from transformers.convert_slow_tokenizer import TikTokenConverter

PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
PAIRS = [f"{name}_{end}" for name in ("im", "object_ref", "box", "quad", "vision") for end in ("start", "end")]
SPECIAL = [f"<|{name}|>" for name in ("endoftext", *PAIRS, "vision_pad", "image_pad", "video_pad")]

vocabulary, folder = sys.argv[1:]
tokenizer = Qwen2TokenizerFast(
    tokenizer_object=TikTokenConverter(vocabulary, PATTERN, additional_special_tokens=SPECIAL).converted(),
    eos_token="<|im_end|>",
    pad_token="<|endoftext|>",
    additional_special_tokens=SPECIAL[1:],
)
assert tokenizer.convert_tokens_to_ids("<|image_pad|>") == 151655
image_processor = Qwen2VLImageProcessor(min_pixels=3136, max_pixels=12845056)
# No usable chat template, so the prompts can only match if the shipped one is used.
Qwen2_5_VLProcessor(image_processor, tokenizer, Qwen2VLVideoProcessor(), chat_template="unused").save_pretrained(folder)

torch.manual_seed(0)
config = Qwen2_5_VLConfig(
    architectures=["Qwen2_5_VLForConditionalGeneration"],
    vocab_size=151936,
    hidden_size=128,
    intermediate_size=128,
    num_hidden_layers=2,
    num_attention_heads=2,
    num_key_value_heads=1,
    initializer_range=0.15,  # large enough for attention, and so q and k, to matter
    rope_scaling={"type": "mrope", "mrope_section": [8, 12, 12]},
    bos_token_id=151643,
    eos_token_id=151645,
    vision_start_token_id=151652,
    vision_end_token_id=151653,
    vision_config={
        "depth": 2,
        "hidden_size": 64,
        "intermediate_size": 64,
        "num_heads": 2,
        "out_hidden_size": 128,
        "fullatt_block_indexes": [1],
    },
)
model = Qwen2_5_VLForConditionalGeneration(config).to(torch.bfloat16)
model.generation_config.repetition_penalty = 1.05
model.save_pretrained(folder)
