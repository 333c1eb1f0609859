# Qwen2.5-VL-32B, which the paper scores but does not train. The keys are the fields of Card, in ../models.py.
trains_like: qwen25
family: {model_type: [qwen2_5_vl, qwen2_5_vl_text]}  # Some releases of transformers save the second.
gigabytes: 67
cell_pixels: 28
cell_tokens: 1
answer_logits: true
vision_cache: true
