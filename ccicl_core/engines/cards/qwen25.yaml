# Qwen2.5-VL-7B. The keys are the fields of Card, in ../models.py.
family: {model_type: [qwen2_5_vl, qwen2_5_vl_text]}  # Some releases of transformers save the second.
gigabytes: 16.6
cell_pixels: 28
cell_tokens: 1
answer_logits: true
vision_cache: true
