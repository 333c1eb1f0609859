# Qwen3-VL-8B. The keys are the fields of Card, in ../models.py.
family: {model_type: [qwen3_vl]}
gigabytes: 17.5
cell_pixels: 32
cell_tokens: 1
answer_logits: true
vision_cache: true
