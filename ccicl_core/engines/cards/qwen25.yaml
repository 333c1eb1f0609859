# Qwen2.5-VL-7B. The keys are explained in docs/models.md.
cell_pixels: 28
cell_tokens: 1
answer_logits: true
vision_cache: true
