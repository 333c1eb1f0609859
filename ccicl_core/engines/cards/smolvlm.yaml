# SmolVLM-256M. The keys are the fields of Card, in ../models.py.
family: {model_type: [idefics3, smolvlm], scale_factor: [4]}
gigabytes: 0.5
cell_pixels: 64
cell_tokens: 1
size_setting: smolvlm_image_size
answer_logits: true
vision_cache: true
